"""GluonTS, Darts and GPyTorch beside rollcast. These need the packages of requirements.txt."""

PATHS = 100
