"""What may count as a law, which is polished, preferred, and trusted beyond the data.

All of these were chosen on the development halves of the tables and of the law suites.
"""

# A law has at most so many numbers.
MOST_NUMBERS = 14
# A formula of more nodes than this is seldom a law.
LONGEST_LAW = 30
# A table of at most so many columns may follow a law however noisy it is.
FEW_COLUMNS = 3
# With more columns, a law leaves less than this share of the variance unexplained.
MOST_UNEXPLAINED = 0.12
# A formula that leaves less than this share may have a pole near the rows, and needs no guard.
CONVINCING = 0.02
# A long formula needs none if it leaves less than this share.
CONVINCING_IF_LONG = 1e-3
