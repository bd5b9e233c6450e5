"""The AXI adapter: AXI4-Stream for pixels and scores, AXI4-Lite for tables and learning."""
