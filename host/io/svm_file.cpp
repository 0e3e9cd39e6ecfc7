// An SVM in LIBSVM's words, which are also the body of our own format.
#include <array>
#include <cmath>

#include "host/io/file_name.hpp"
#include "host/io/model_text.hpp"
#include "host/learn/svm.hpp"

namespace reckon::io {
namespace {

// In the order of KernelType.
constexpr std::array<std::string_view, 5> kKernelNames = {"linear", "polynomial", "rbf", "sigmoid",
                                                          "precomputed"};

bool names_libsvm_model(const std::filesystem::path& path) {
  return format_extension(path) == ".model";
}

KernelType read_kernel_type(ModelReader& reader) {
  const std::string_view name = reader.word();
  const auto found = std::ranges::find(kKernelNames, name);
  if (found == kKernelNames.end()) reader.fail("there is no kernel ", quote(name));
  return static_cast<KernelType>(found - kKernelNames.begin());
}

// Returns the number of support vectors.
Index read_header(ModelReader& reader, const std::string& name, SvmFile& file) {
  SvmModel& model = file.model;
  Index classes = 0;
  Index count = 0;
  std::vector<std::string_view> seen;
  for (;; reader.end_line()) {
    reader.require_line("the line 'SV'");
    const std::string_view key = reader.word();
    if (key == "SV") break;
    if (std::ranges::count(seen, key) > 0) reader.fail("the key ", quote(key), " is repeated");
    seen.push_back(key);
    if (key == "svm_type") {
      // A trained nu-SVC predicts just as a C-SVC does.
      const std::string_view type = reader.word();
      if (type != "c_svc" && type != "nu_svc")
        reader.fail("only classifiers can be read, not ", quote(type));
    } else if (key == "kernel_type") {
      model.kernel.type = read_kernel_type(reader);
    } else if (key == "degree") {
      model.kernel.degree = static_cast<int>(reader.whole_number());
    } else if (key == "gamma") {
      model.kernel.gamma = reader.number();
    } else if (key == "coef0") {
      model.kernel.coef0 = reader.number();
    } else if (key == "nr_class") {
      classes = reader.whole_number(2);
    } else if (key == "total_sv") {
      count = reader.whole_number();
    } else if (key == "rho") {
      for (const double rho : reader.numbers()) model.biases.push_back(-rho);
    } else if (key == "label") {
      model.classes = reader.numbers();
    } else if (key == "nr_sv" && classes > 0) {
      for (Index i = 0; i < classes; ++i) model.support_counts.push_back(reader.whole_number());
    } else if (key == "probA" || key == "probB") {
      reader.numbers();
      if (key == "probA") file.notes.push_back(name + ": its probability estimates are not used");
    } else {
      reader.fail(quote(key), " has no place here in a LIBSVM or reckon model");
    }
  }
  const auto require = [&](std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
      if (std::ranges::count(seen, key) == 0)
        reader.fail("the key '", key, "' must come before 'SV'");
    }
  };
  require({"svm_type", "kernel_type", "nr_class", "total_sv", "rho", "label", "nr_sv"});
  if (model.kernel.type == KernelType::polynomial) require({"degree", "coef0"});
  if (model.kernel.type == KernelType::sigmoid) require({"coef0"});
  if (std::ssize(model.classes) != classes) {
    reader.fail("nr_class is ", classes, ", but there are ", model.classes.size(), " labels");
  }
  return count;
}

void read_support_vectors(ModelReader& reader, Index count, SvmFile& file) {
  SvmModel& model = file.model;
  const bool precomputed = model.kernel.type == KernelType::precomputed;
  const Index others = std::ssize(model.classes) - 1;
  std::vector<double> coefficients;
  SparseMatrix vectors;
  for (Index s = 0; s < count; ++s) {
    reader.require_line("its last support vector");
    for (Index j = 0; j < others; ++j) coefficients.push_back(reader.number());
    reader.entries([&](std::int32_t index, double value) {
      if (!precomputed) {
        vectors.indices.push_back(index);
        vectors.values.push_back(value);
      } else if (index == 0 && value >= 1 && value <= INT32_MAX && value == std::floor(value)) {
        model.support_rows.push_back(static_cast<Index>(value) - 1);
        vectors.columns = std::max(vectors.columns, static_cast<Index>(value));
      } else {
        reader.fail("a support vector of a precomputed kernel is 0:N, with its row number from 1");
      }
    });
    if (!precomputed) vectors.offsets.push_back(std::ssize(vectors.values));
  }
  if (!reader.is_ours() && (precomputed || std::ranges::count(vectors.indices, 0) > 0)) {
    file.schema.first_index = 0;
  }
  for (std::int32_t& index : vectors.indices) {
    index -= file.schema.first_index;
    vectors.columns = std::max(vectors.columns, Index{index} + 1);
  }
  if (file.schema.columns > 0) vectors.columns = file.schema.columns;
  model.support_vectors = std::move(vectors);
  model.coefficients = Matrix<double>(count, others, std::move(coefficients));
}

void check_label_names(const Schema& schema, std::span<const double> labels) {
  for (const double label : labels) {
    if (schema.label_names.empty() || (label == std::floor(label) && label >= 0 &&
                                       label < static_cast<double>(schema.label_names.size()))) {
      continue;
    }
    throw InvalidInput(message("the label ", label, " has no name"));
  }
}

void write_header(ModelWriter& writer, const SvmModel& model) {
  const Kernel& kernel = model.kernel;
  const bool polynomial = kernel.type == KernelType::polynomial;
  const bool has_coef0 = polynomial || kernel.type == KernelType::sigmoid;
  writer.word("svm_type").word("c_svc").end_line();
  writer.word("kernel_type").word(kKernelNames.at(std::to_underlying(kernel.type))).end_line();
  if (polynomial) writer.word("degree").number(kernel.degree).end_line();
  if (has_coef0 || kernel.type == KernelType::rbf)
    writer.word("gamma").number(kernel.gamma.value_or(0)).end_line();
  if (has_coef0) writer.word("coef0").number(kernel.coef0).end_line();
  writer.word("nr_class").number(static_cast<double>(model.classes.size())).end_line();
  writer.word("total_sv").number(static_cast<double>(model.coefficients.rows())).end_line();
  writer.word("rho");
  for (const double bias : model.biases) writer.number(-bias);
  writer.end_line();
  writer.word("label").numbers(model.classes).end_line();
  writer.word("nr_sv").numbers(model.support_counts).end_line();
  writer.word("SV").end_line();
}

void write_lines(const std::filesystem::path& path, const SvmModel& model, const Schema& schema) {
  const SamplesView vectors = model.support_vectors;
  ModelWriter writer(path);
  if (!names_libsvm_model(path)) {
    Schema complete = schema;
    complete.columns = vectors.columns();
    writer.write_opening("svm", complete);
  }
  write_header(writer, model);
  for (Index s = 0; s < model.coefficients.rows(); ++s) {
    for (Index j = 0; j < model.coefficients.columns(); ++j)
      writer.number(model.coefficients(s, j));
    if (model.kernel.type == KernelType::precomputed) {
      writer.entry(0, static_cast<double>(model.support_rows[s] + 1)).end_line();
      continue;
    }
    // The first vector spells out its outer columns, which tells a reader the range of indices.
    Index last = -1;
    const auto add = [&](Index j, double cell) {
      if (s == 0 && last < 0 && j > 0 && schema.first_index == 0) writer.entry(0, 0);
      writer.entry((last = j) + schema.first_index, cell);
    };
    vectors.for_each_cell(s, [&](Index j, double cell) {
      if (cell != 0) add(j, cell);
    });
    if (s == 0 && last < vectors.columns() - 1) add(vectors.columns() - 1, 0);
    writer.end_line();
  }
  writer.commit(schema);
}

// LIBSVM adds up coefficient x kernel value, which cancels badly far from the origin.
double libsvm_rounding(const SvmModel& model) {
  const Kernel& kernel = model.kernel;
  const SamplesView vectors = model.support_vectors;
  double size = 0;
  for (Index s = 0; s < vectors.rows(); ++s) {
    double value = 0;
    vectors.for_each_cell(s, [&](Index, double cell) { value += cell * cell; });
    if (kernel.type == KernelType::polynomial) {
      value = std::pow(kernel.gamma.value_or(0) * value + std::abs(kernel.coef0), kernel.degree);
    }
    for (Index j = 0; j < model.coefficients.columns(); ++j) {
      size += std::abs(model.coefficients(s, j)) * value;
    }
  }
  return size * kUnitRoundoff;
}

// The same linear classifier, with each pair's w as its one support vector.
SvmModel with_weights_as_vectors(const SvmModel& model) {
  const Index classes = std::ssize(model.classes);
  SvmModel collapsed = {model.kernel,
                        model.classes,
                        std::vector<Index>(classes),
                        svm::linear_weights(Context(), model),
                        {},
                        Matrix<double>(std::ssize(model.biases), classes - 1),
                        model.biases};
  for (Index first = 0, pair = 0; first < classes; ++first) {
    collapsed.support_counts[first] = classes - 1 - first;
    for (Index second = first + 1; second < classes; ++second)
      collapsed.coefficients(pair++, second - 1) = 1;
  }
  return collapsed;
}

// The same classifier, where a support vector with tails comes again with those as coefficients.
SvmModel with_tails_as_vectors(const SvmModel& model) {
  const Index others = model.coefficients.columns();
  const std::vector<Index> starts = svm::class_starts(model);
  std::vector<Index> counts(model.classes.size());
  std::vector<Index> picks;
  std::vector<double> cells;
  for (std::size_t side = 0; side < counts.size(); ++side) {
    for (Index s = starts[side]; s < starts[side + 1]; ++s) {
      for (const Matrix<double>* part : {&model.coefficients, &model.coefficient_tails}) {
        const std::span row(&(*part)(s, 0), others);
        if (std::ranges::count(row, 0) == others) continue;
        cells.insert(cells.end(), row.begin(), row.end());
        picks.push_back(s);
        ++counts[side];
      }
    }
  }
  return {model.kernel, model.classes,
          counts,       svm::pick_rows(Context(), model.support_vectors, picks),
          {},           Matrix<double>(std::ssize(picks), others, std::move(cells)),
          model.biases};
}

}  // namespace

SvmFile read_svm(const Context& context, const std::filesystem::path& path) {
  InputFile input(context, path);
  ModelReader reader(input);
  SvmFile file;
  if (reader.is_ours()) file.schema = reader.read_opening("svm");
  read_support_vectors(reader, read_header(reader, input.name(), file), file);
  reader.read_closing(file.schema);
  input.blame([&] {
    check_model(file.model);
    check_label_names(file.schema, file.model.classes);
  });
  return file;
}

bool libsvm_would_misjudge(const std::filesystem::path& path, const SvmModel& model) {
  return names_libsvm_model(path) && model.kernel.type == KernelType::polynomial &&
         libsvm_rounding(model) > 0.01;
}

void require_svm_format_holds(const std::filesystem::path& path, const Schema& schema,
                              std::span<const double> labels) {
  check_label_names(schema, labels);
  if (!names_libsvm_model(path)) return;
  const auto refuse = [&](const auto&... what) {
    throw InvalidInput(message(path.string(), ": LIBSVM's format cannot hold ", what...,
                               "; choose a name that does not end in .model"));
  };
  if (!schema.label_names.empty()) refuse("text labels");
  if (!schema.scales.empty()) refuse("standardized columns");
  for (const double label : labels) {
    if (label != std::floor(label) || std::abs(label) > INT32_MAX) refuse("the label ", label);
  }
}

void write_svm(const std::filesystem::path& path, const SvmModel& model, const Schema& schema) {
  check_model(model);
  require_svm_format_holds(path, schema, model.classes);
  const SamplesView vectors = model.support_vectors;
  if (schema.columns != 0 && schema.columns != vectors.columns()) {
    throw InvalidInput(message("the schema has ", schema.columns, " columns, but the model has ",
                               vectors.columns()));
  }
  if (names_libsvm_model(path) && model.kernel.type == KernelType::linear &&
      libsvm_rounding(model) > 1e-5) {
    return write_lines(path, with_weights_as_vectors(model), schema);
  }
  if (!model.coefficient_tails.cells().empty() && vectors.rows() > 0) {
    return write_lines(path, with_tails_as_vectors(model), schema);
  }
  write_lines(path, model, schema);
}

}  // namespace reckon::io
