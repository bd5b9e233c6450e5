"""The core as Verilog with AXI ports, and all that a host and a test bench need with it."""
