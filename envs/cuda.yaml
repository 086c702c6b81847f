channels: [conda-forge]
dependencies:
  - python >=3.11
  - pip
  - pip:
      # This wheel brings CUDA with it. conda's pytorch-gpu resolves only where it finds a GPU's
      # driver, which a login node lacks.
      - torch>=2.11
      - chardet>=7.8
      - fastparquet>=2026.3
      - filelock>=4.7
      - fsspec>=2025.1
      - h5py>=3.14
      - jinja2>=3.1
      - loky>=3.5
      - markupsafe>=2.1
      - matplotlib>=3.9
      - natsort>=8.4
      - netCDF4>=1.7
      - llvmlite>=0.45
      - numba>=0.61
      - numpy>=2.0
      - pandas>=3.1
      - psutil>=5.9
      - pydantic>=2.9
      - pygments>=2.18
      - pymatreader>=1.0
      - python-calamine>=0.2
      - pyyaml>=6.0
      - scipy>=1.14
      - snakemake>=9.27,<10
      - snakemake-executor-plugin-slurm>=2.8
      - sympy>=1.13
      - threadpoolctl>=3.5
      - tqdm>=4.66
      - xarray>=2025.11
