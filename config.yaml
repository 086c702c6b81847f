# The two experiments of Stamouli et al., and one after Foster et al. See docs/config.md.
experiments:
  double_pendulum:
    data: {system: double_pendulum, trajectories: 140, steps: 5, dt: 0.05}
    test_data: {trajectories: 10000}
    seed: 0
    state_bound: 2.26 # the largest norm that any start reaches; the paper's 2.2 is too small
    loss: euclidean
    select: srm
    classes:
      - {family: gaussian_kernel, gamma: [1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 5, 10], norm: 20}

  triple_pendulum:
    data: {system: triple_pendulum, trajectories: 150, steps: 5, dt: 0.05, start_std: 0.1}
    test_data: {trajectories: 10000}
    seed: 0
    state_bound: 10.8 # over the whole box of starts; the paper's 4 is only typical
    loss: euclidean
    select: srm
    classes:
      - {family: relu_net, depth: 2, width: [25, 35, 45, 55, 65, 75, 85, 95], norm: 12}

  relu_system:
    data: {system: glm, link: relu, dimension: 3, rho: 0.5, steps: 50000}
    seed: 0
    classes:
      - {family: glm, link: [relu, leaky_relu, identity]}
