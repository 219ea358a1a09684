site_name: evalspec
site_description: A small language for comparing statistical models and saying how sure the answer is

theme:
  name: material
  font: false  # The theme's own fonts would be fetched from another host.
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

plugins: [search, evalspec]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

# These are for GitHub: the README's picture, and figures that `evalspec render` stores.
exclude_docs: |
  picture.*
  *.eval-*.svg

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Home: index.md
  - tutorial.md
  - from-r.md
  - limits.md
  - Read and use a model:
      - odds-ratios.md
      - coefficients.md
      - effects.md
      - predict.md
      - subgroups.md
      - intervals.md
  - Find a better model:
      - criteria.md
      - selection.md
      - learners.md
      - classification.md
      - given.md
  - Model your kind of data:
      - groups.md
      - rows.md
      - mixed.md
      - smooths.md
      - families.md
      - survival.md
      - forecasting.md
  - Write and share:
      - editors.md
      - publishing.md
      - embedding.md
  - Reference:
      - language.md
      - comparing.md
      - learner-settings.md
      - tables.md
      - reports.md
      - cli.md
      - python.md
      - json.md
  - Methods:
      - verdict.md
      - leak.md
      - standard-errors.md
      - joint-tests.md
      - prediction-methods.md
      - bootstrap.md
      - procedures.md
      - row-methods.md
      - mixed-methods.md
      - smooth-methods.md
      - forecast-methods.md
  - Internals:
      - speed.md
      - architecture.md
