"""PostgreSQL: the connection, the migrations, and a file of queries for each feature."""
