"""From labelled images to a model: settings, drawing a design, both learning rules, and tuning."""
