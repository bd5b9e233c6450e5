from hwmwc.cli import main

main(prog_name="hwmwc")
