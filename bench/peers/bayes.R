# Times bnlearn and JAGS for bayes.py, which sends one R expression a line and reads one number back.
suppressMessages({
  library(bnlearn)
  library(rjags)
})

nodes <- arrays <- fitted <- chain <- NULL

# `file` defines `sizes`, `parents`, `tables` and `states` for each variable, and `observed`.
load_network <- function(file) {
  source(file)
  nodes <<- paste0("v", seq_along(sizes))
  # R's first index is the fastest, so the variable comes first and its parents are reversed.
  family <- lapply(seq_along(sizes), function(v) c(v, rev(parents[[v]])))
  labels <- setNames(lapply(sizes, function(size) paste0("s", seq_len(size))), nodes)
  arrays <<- lapply(seq_along(sizes), function(v) {
    array(tables[[v]], sizes[family[[v]]], labels[family[[v]]])
  })
  fitted <<- structure(setNames(lapply(seq_along(sizes), function(v) {
    children <- which(vapply(parents, function(each) v %in% each, TRUE))
    structure(list(
      node = nodes[v], parents = nodes[family[[v]][-1]], children = nodes[children],
      prob = as.table(arrays[[v]])
    ), class = "bn.fit.dnode")
  }), nodes), class = c("bn.fit", "bn.fit.dnet"))
  0
}

weighting_rate <- function(samples) {
  evidence <- setNames(as.list(paste0("s", states[observed])), nodes[observed])
  start <- Sys.time()
  cpdist(fitted, nodes = nodes[-observed], evidence = evidence, method = "lw", n = samples)
  samples / as.numeric(Sys.time() - start, units = "secs")
}

# The chain starts from the sample that the evidence came from, as JAGS cannot find a state itself.
compile_chain <- function() {
  lines <- vapply(seq_along(sizes), function(v) {
    index <- paste(c(paste0("1:", sizes[v]), nodes[rev(parents[[v]])]), collapse = ",")
    sprintf("%s ~ dcat(t%d[%s])", nodes[v], v, index)
  }, "")
  values <- setNames(as.list(states), nodes)
  data <- c(setNames(arrays, paste0("t", seq_along(sizes))), values[observed])
  model <- textConnection(c("model {", lines, "}"))
  chain <<- jags.model(model, data, values[-observed], n.adapt = 0, quiet = TRUE)
  0
}

gibbs_rate <- function(sweeps) {
  start <- Sys.time()
  update(chain, sweeps, progress.bar = "none")
  sweeps * (length(nodes) - length(observed)) / as.numeric(Sys.time() - start, units = "secs")
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1)) > 0) {
  cat(eval(parse(text = line)), "\n")
  flush(stdout())
}
