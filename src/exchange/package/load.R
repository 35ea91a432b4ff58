# Loads this folder's data with their labels, in base R. From the folder:  source("load.R")
# It makes the data frames `participants`, `interviews` and `codebook`.

read_as_text <- function(file) {
  table <- utils::read.csv(file, colClasses = "character", na.strings = "", encoding = "UTF-8", check.names = FALSE)
  # An apostrophe was put before any text that a spreadsheet would run.
  table[] <- lapply(table, function(text) {
    escaped <- grepl("^'+\\s*[-=+@\uff1d\uff0b\uff0d\uff20]", text, perl = TRUE)
    escaped[escaped] <- !is.finite(suppressWarnings(as.numeric(sub("^'+", "", text[escaped]))))
    replace(text, escaped, substring(text[escaped], 2))
  })
  table
}

read_labelled <- function(name) {
  data <- read_as_text(paste0(name, ".csv"))
  all_choices <- read_as_text("choices.csv")
  for (row in which(codebook$table == name)) {
    variable <- codebook$variable[row]
    values <- data[[variable]]
    values <- switch(codebook$type[row], number = as.numeric(values), date = as.Date(values), values)
    choices <- all_choices[all_choices$table == name & all_choices$variable == variable, ]
    if (nrow(choices) > 0) {
      # The codes stay as they are, and a factor of their labels goes beside them.
      codes <- if (is.numeric(values)) as.numeric(choices$code) else choices$code
      labels <- ifelse(is.na(choices$label), choices$code, choices$label)
      unlisted <- setdiff(values[!is.na(values)], codes)
      data[[paste0(variable, ".factor")]] <- factor(values, c(codes, unlisted), c(labels, unlisted))
    }
    attr(values, "label") <- codebook$label[row]
    data[[variable]] <- values
  }
  data
}

codebook <- read_as_text("codebook.csv")
participants <- read_labelled("participants")
interviews <- read_labelled("interviews")
