# Evidence for the theory of Foster et al.: snakemake --cores all --configfile examples/glm_rates.yaml
experiments:
  # The error of Θ against the trajectory's length n, and the isometry band.
  relu_by_n: &by_n
    data: {system: glm, link: relu, dimension: 10, rho: 0.9, steps: 100000}
    test_share: 0
    classes: [{family: glm, link: relu}]
    sweep: {steps: [3000, 10000, 30000, 100000], seed: [0, 1, 2]}
  leaky_relu_by_n:
    <<: *by_n
    data: {system: glm, link: leaky_relu, dimension: 10, rho: 0.9, steps: 100000}
    classes: [{family: glm, link: leaky_relu}]
  identity_by_n:
    <<: *by_n
    data: {system: glm, link: identity, dimension: 10, rho: 0.9, steps: 100000}
    classes: [{family: glm, link: identity}]

  # Against the dimension d.
  relu_by_d: &by_d
    data: {system: glm, link: relu, dimension: 4, rho: 0.9, steps: 20000}
    test_share: 0
    classes: [{family: glm, link: relu}]
    sweep: {dimension: [4, 8, 16, 32], seed: [0, 1]}
  leaky_relu_by_d:
    <<: *by_d
    data: {system: glm, link: leaky_relu, dimension: 4, rho: 0.9, steps: 20000}
    classes: [{family: glm, link: leaky_relu}]
  identity_by_d:
    <<: *by_d
    data: {system: glm, link: identity, dimension: 4, rho: 0.9, steps: 20000}
    classes: [{family: glm, link: identity}]

  # Algorithm 1 under each step schedule: see figures/convergence.png.
  schedules:
    data: {system: glm, link: leaky_relu, dimension: 2, rho: 0.25, steps: 2000}
    test_share: 0
    classes:
      - {family: glm, link: leaky_relu, method: glmtron, schedule: [safe, slow, fast, relu], rho: 0.25, iterations: 50000}

  # Θ² = 0, yet relu(Θe₁) = e₁: see figures/stability.png.
  never_decays:
    data: {system: glm, link: relu, theta: [[1, 1], [-1, -1]], steps: 20000}
    test_share: 0
    classes: [{family: glm, link: relu}]
