stages:
  first: {task: evolve, objective: sphere, dimensions: 2, bounds: [-1, 2], population: 6, generations: 3}
  second: {task: evolve, objective: sphere, dimensions: 2, bounds: [-1, 2], population: 9, generations: 6, algorithm: de, islands: 2}
