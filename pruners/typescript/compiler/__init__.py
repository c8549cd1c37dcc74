"""The real TypeScript compiler, as a source of declarations and as a judge."""
