"""Plans: their form, their references, and what the planner is told."""
