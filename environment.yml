# The same course from conda-forge. In this folder:
#   conda env create -f environment.yml && conda activate tensor-shapes && course start
name: tensor-shapes
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - anywidget>=0.9
  - babel>=2.14
  - cloudpickle>=3.0
  - filelock>=3.13
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.2
  - keras>=3.12,!=3.16.0
  - matplotlib-base>=3.9
  - nbclient>=0.10
  - nbformat>=5.10
  - numpy>=2.1
  - onnx>=1.17
  - onnxruntime>=1.20
  - pandas>=2.2
  - psutil>=5.9
  - pytorch-cpu>=2.6
  - rich>=13.7
  - tqdm>=4.66
  - typer>=0.15
  - pip
  - pip:
      - --editable .[test]
