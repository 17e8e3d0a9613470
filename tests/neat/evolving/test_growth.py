import pytest

from skevo.neat.evolving.evaluation import new_buffers
from skevo.neat.evolving.growth import grow_all
from skevo.networks.genome import OUTPUT


def test_mutants_grow_to_a_lower_error_and_stop_at_max_nodes(kit):
    sample, settings = kit.sample(), kit.learning(max_nodes=20, add_node_probability=1)
    founder = kit.genome([(source, OUTPUT, 0.0, "identity") for source in range(4)], 4)
    genomes = kit.holding([founder] * 4, settings.evolution).current
    genomes.individuals["is_mutant"] = [False, True, True, True]
    for generation in range(8):
        grow_all(genomes, sample, new_buffers(settings, 3), settings, 100 * generation)
        errors = 1 / genomes.individuals["fitness"] - 1
        for genes, individual, error in zip(*genomes, errors, strict=True):
            genome = genes[: individual.n_genes]
            kit.check_network(genome, 4)
            assert genome["target"][-1] - 4 == individual.is_mutant * min(3 * generation + 3, 20)
            assert error == pytest.approx(kit.error(genome, sample), rel=1e-4)
    assert (errors[1:] < 0.8 * errors[0]).all()
