# Read by R as each step starts it. It lets code that was written in RStudio run as it is.
local({
  replace_in <- function(package, names, with) {
    replace <- function(...) {
      namespace <- asNamespace(package)
      for (name in intersect(names, ls(namespace))) {
        unlockBinding(name, namespace)
        assign(name, with, envir = namespace)
      }
    }
    if (isNamespaceLoaded(package)) replace() else setHook(packageEvent(package, "onLoad"), replace)
  }
  nothing <- function(...) invisible()

  # The packages are already installed and there is no network, so attempts to install them pass.
  options(repos = c(CRAN = "file:///tmp/reproof-run"))
  replace_in("renv", c("activate", "init", "install", "load", "restore", "snapshot"), nothing)

  # There is no window to show a table in, and the open document is the step's script.
  replace_in("utils", "View", nothing)
  document <- function(...) list(path = Sys.getenv("REPROOF_SCRIPT"))
  replace_in("rstudioapi", c("getActiveDocumentContext", "getSourceEditorContext"), document)

  # R 3.6 changed what sample() draws from a seed.
  if (nzchar(Sys.getenv("REPROOF_BEFORE_R_3_6"))) suppressWarnings(RNGversion("3.5.0"))

  # The step takes up the last one's objects and packages, and leaves its own for the next.
  session <- Sys.getenv("REPROOF_R_SESSION")
  Sys.unsetenv("REPROOF_R_SESSION")
  if (nzchar(session)) {
    if (file.exists(session)) {
      saved <- readRDS(session)
      list2env(saved$objects, globalenv())
      options(defaultPackages = union(getOption("defaultPackages"), saved$packages))
    }
    reg.finalizer(globalenv(), onexit = TRUE, function(objects) {
      packages <- rev(setdiff(.packages(), "base"))
      saved <- list(objects = as.list(objects, all.names = TRUE), packages = packages)
      saveRDS(saved, session, compress = FALSE)
    })
  }
})
