"""JSON Schema: one grammar of JSON, with the schema as the demand on it."""
