"""What an attack may edit in each task, and how its edits move the spans and the gold."""
