"""The stored form of a model, as plain data, and the migrations from earlier formats."""
