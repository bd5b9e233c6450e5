"""From labelled images to a model."""

import warnings
from collections.abc import Callable

from numpy.typing import ArrayLike

from hwmwc.design import Design, whole_number
from hwmwc.model.defaults import choose_settings
from hwmwc.model.examples import Examples
from hwmwc.model.intake import Intake
from hwmwc.model.learning import learn
from hwmwc.model.recipe import Recipe
from hwmwc.model.settings import Settings
from hwmwc.model.trained import Model
from hwmwc.model.trials import margins

_CHECKED_IMAGES = 1000
_WORST_TRAINING_MISS = 0.25


def train(
    images: ArrayLike,
    labels: ArrayLike,
    recipe_or_design: Recipe | Design | None = None,
    *,
    seed: int = 0,
    capacity: int | None = None,
    fits: Callable[[Design], bool] | None = None,
    intake: Intake | None = None,
    progress: Callable[[int, int], None] | None = None,
    announce: Callable[[Settings], None] | None = None,
) -> Model:
    """Train a model, choosing from the data whatever the recipe leaves open.

    A bare design is learnt in one pass. With `fits`, the design is one that it accepts. `announce`
    is given the complete settings before learning starts; `progress` runs once for any trials
    that choose them, and again for the learning.
    """
    seed = whole_number("seed", seed, 0, 2**128)
    if isinstance(recipe_or_design, Design):
        recipe_or_design = Recipe(design=recipe_or_design)
    recipe = (recipe_or_design or Recipe()) | {"capacity": capacity}
    examples = Examples.of(images, labels, recipe, intake)
    slots = recipe["design"].capacity if "design" in recipe else capacity
    if slots and slots < len(examples.labels):
        raise ValueError(f"a capacity of {slots} cannot hold {len(examples.labels)} classes")
    settings = choose_settings(recipe, examples, seed, fits, progress)
    if announce:
        announce(settings)
    model = learn(settings, examples, seed, progress)
    if model.learning == "one-pass":
        _check_not_overfull(model, examples, own_design="design" in recipe)
    return model


def _check_not_overfull(model: Model, examples: Examples, own_design: bool) -> None:
    design, most = model.design, max(model.counts)
    # Too few lookups to fill a table; this keeps the check out of the quickest fits.
    if most * design.position_count < design.cell_max << design.tuple_size:
        return
    advice = 'set learning = "gradient", or give no settings and let them be chosen from the data'
    if full := model.saturated():
        message = (
            f"one-pass learning of up to {most} images a class saturates {len(full)} of the "
            f"{len(model.classes)} classes, so that nearly any image matches them; {advice}"
        )
        if not own_design:
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)
        return
    sample = examples.subset(examples.rows % -(-len(examples) // _CHECKED_IMAGES) == 0)
    if (missed := (margins(model, sample) <= 0).mean()) > _WORST_TRAINING_MISS:
        warnings.warn(
            f"the model misses {missed:.0%} of its own training images; {advice}", stacklevel=3
        )
