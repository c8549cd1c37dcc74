"""From a grammar in Lark's notation to plain rules, tree shapes and a lexer on bytes."""
