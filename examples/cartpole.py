"""Evolve a controller for Gymnasium's CartPole. Needs `pip install gymnasium`."""

import gymnasium

from skevo.search import NEAT, NetworkProblem, evolve


class CartPole(NetworkProblem):
    n_inputs, n_outputs, target = 4, 1, 500
    env = gymnasium.make("CartPole-v1")

    def fitness(self, network, seeds=range(10)):
        steps = 0
        for seed in seeds:
            (observation, _), is_over = self.env.reset(seed=seed), False
            while not is_over:
                push_right = int(network(observation)[0] > 0.5)
                observation, _, has_fallen, is_late, _ = self.env.step(push_right)
                steps, is_over = steps + 1, has_fallen or is_late
        return steps / len(seeds)


result = evolve(CartPole(), NEAT(), max_time=60, random_state=0)
print(result.stop_reason, "after", result.n_evaluations, "evaluations:", result.best)
print("Mean steps from 100 new starts:", CartPole().fitness(result.best, range(10, 110)))
