channels: [conda-forge]
dependencies:
  - python >=3.11
  - jinja2 >=3.1
  - matplotlib-base >=3.9
  - netcdf4 >=1.7
  - numpy >=2.0
  - pandas >=3.1
  - pydantic >=2.9
  - pytorch-cpu >=2.11
  - pyyaml >=6.0
  - scipy >=1.14
  - threadpoolctl >=3.5
  - xarray >=2024.10
  - pip
  - pip: ["snakemake>=9.27,<10"]
