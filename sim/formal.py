"""Proving an Amaranth design's assertions with Yosys's SAT solver."""

from amaranth.back import rtlil

from hwmwc.gateware.yosys import run_yosys

_SCRIPT = """
read_rtlil design.il
prep -flatten -top top
memory_map
async2sync
chformal -lower
opt -fast -keepdc
select -assert-min 1 t:$assert
sat -tempinduct -prove-asserts -set-assumes -maxsteps {depth} -show-ports
"""


def prove(component, folder, *, depth=20):
    """Whether the `Assert`s of `component` always hold, for all inputs that meet its `Assume`s.

    True is a proof by induction, from power-up and for ever; `rst` is an input like any other.
    False means that a real trace breaks one. If `depth` cycles give neither, the test fails.
    The solver's last result, with any trace, is printed.
    """
    (folder / "design.il").write_text(rtlil.convert(component, "top"))
    log = run_yosys(_SCRIPT.format(depth=depth), folder)
    print(log[log.rindex("Solving problem") :])
    if "model found for base case: FAIL!" in log:
        return False
    assert "Induction step proven: SUCCESS!" in log, f"neither proved nor refuted in {depth} cycles"
    return True
