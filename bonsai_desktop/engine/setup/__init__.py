"""From a computer to a model that suits it: advice, downloads and tuning."""
