"""Where root file systems come from: folders, engines and registries."""
