channels: [conda-forge]
dependencies:
  - python >=3.11
  - pytorch-gpu >=2.11
  - pip
  - pip:
      - jinja2>=3.1
      - matplotlib>=3.9
      - netCDF4>=1.7
      - numba>=0.61
      - pandas>=3.1
      - pydantic>=2.9
      - pymatreader>=1.0
      - python-calamine>=0.2
      - pyyaml>=6.0
      - scipy>=1.14
      - snakemake>=9.27,<10
      - threadpoolctl>=3.5
      - xarray>=2025.11
