"""The `.lark` files of the ready constraints."""
