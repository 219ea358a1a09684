site_name: evalspec
site_description: A small language for comparing statistical models and saying how sure the answer is

theme:
  name: material
  font: false  # The theme's own fonts would be fetched from another host.
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

plugins: [search, evalspec]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

# Figures that `evalspec render` stores for GitHub; the plugin draws its own.
exclude_docs: "*.eval-*.svg"

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Home: index.md
  - Guides:
      - Tutorial: tutorial.md
      - Which criterion: criteria.md
      - From R or scikit-learn: from-r.md
      - The leak: leak.md
      - Odds ratios and model tables: coefficients.md
      - See what each predictor does: effects.md
      - Predict new rows: predict.md
      - Put a table in a paper: publishing.md
  - Reference:
      - Language: language.md
      - Tables: tables.md
      - Fitting and comparing: comparing.md
      - The verdict: verdict.md
      - Predictions made elsewhere: given.md
      - Counts, gaps, lags and copies: rows.md
      - Results by subgroup: subgroups.md
      - Standard errors: standard-errors.md
      - Survival: survival.md
      - Ratings, quantiles and extra zeros: families.md
      - Procedures: procedures.md
      - Learners: learners.md
      - Mixed models: mixed.md
      - Smooths and absorbed effects: smooths.md
      - Bootstrap: bootstrap.md
      - Forecasting: forecasting.md
      - Reports: reports.md
  - Interfaces:
      - Command line: cli.md
      - Editors: editors.md
      - Python: python.md
      - Embedding: embedding.md
      - JSON: json.md
  - Internals:
      - Speed: speed.md
      - Architecture: architecture.md
