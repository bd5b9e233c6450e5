"""What `enrol` and `forget` report once the changed model is saved."""

from pathlib import Path

from hwmwc.cli.describing import model_facts
from hwmwc.cli.output import counted, note, print_json, say
from hwmwc.model.trained import Model


def report_change(path: Path, old: Model, new: Model, summary: str, as_json: bool) -> None:
    if old.calibration:
        note("Warning: the calibration no longer holds and is withdrawn; run hwmwc calibrate again")
    if as_json:
        change = {
            "images": sum(new.counts) - sum(old.counts),
            "added": [label for label in new.classes.tolist() if label not in old.labels],
            "removed": [label for label in old.classes.tolist() if label not in new.labels],
        }
        print_json(change | model_facts(new))
        return
    say(summary)
    say(
        f"Saved {path}, with {counted(len(new.classes), 'class', 'classes')} and "
        f"{counted(new.spare_slots, 'spare slot')}."
    )
