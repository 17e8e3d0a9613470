"""Every timing in turn, in about a quarter of an hour. Needs the `bench` extra."""

import neat_speed
import scale
import tree_speed

for benchmark in (tree_speed, neat_speed, scale):
    benchmark.main()
    print()
