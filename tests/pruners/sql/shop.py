"""One schema for the tests of the SQL constraint."""

SHOP = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, age INTEGER, password TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id REFERENCES users, total REAL, date TEXT);
CREATE TABLE "Line Items" (order_id, "Unit Price", "group", desc, PRIMARY KEY (order_id))
    WITHOUT ROWID;
CREATE TABLE tags (tag);
CREATE TABLE café (adı, "a""b");
CREATE VIEW adults AS SELECT name, age AS years FROM users WHERE age >= 18;
"""
