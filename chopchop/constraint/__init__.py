"""What users hold: `Grammar`, `Constraint`, `Matcher`, `Explanation` and `Recipe`."""
