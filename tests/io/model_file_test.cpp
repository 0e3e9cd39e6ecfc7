#include <rapidcheck.h>

#include "tests/io/fixture.hpp"
#include "tests/learn/svm_reference.hpp"

namespace reckon::test {
namespace {

class ModelFile : public FileTest {
 protected:
  std::string model_refusal(std::string_view bytes) const {
    return error_of([&] { (void)io::read_svm(context, write("model", bytes)); });
  }
  std::string tiny_with(const std::string& from, const std::string& to) const {
    return std::string(tiny).replace(tiny.find(from), from.size(), to);
  }

  const std::string tiny =
      "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 1\nlabel 1 -1\nnr_sv 1 1\n"
      "SV\n0.5 1:2\n-0.5\n";
};

TEST_F(ModelFile, LibsvmTextCanStaySparse) {
  const io::TableOptions options = {.format = io::TableFormat::libsvm, .keep_sparse = true};
  const io::Table table = read("1 2:5 2000000000:1e-320 # far\r\n\r\n-1\r\n+1 1:3", options);
  EXPECT_EQ(table.sparse,
            (SparseMatrix{2000000000, {0, 2, 2, 3}, {1, 1999999999, 0}, {5, 1e-320, 3}}));
  EXPECT_THAT(table.labels, ElementsAre(1, -1, 1));
  EXPECT_EQ(read("1 0:1\n-1 0:-1\n", options).first_index, 0);
  EXPECT_THAT(refusal("1 1:nan\n", options), HasSubstr("line 1"));
}

TEST_F(ModelFile, SparseColumnsCanBeSetAside) {
  const io::Table table = read(
      "1 1:7 2:5 3:9\n0 1:8 3:1 4:2\n",
      {.format = io::TableFormat::libsvm, .weight = "1", .ignore = {"3"}, .keep_sparse = true});
  EXPECT_EQ(table.sparse, (SparseMatrix{2, {0, 1, 2}, {0, 1}, {5, 2}}));
  EXPECT_THAT(table.weights, ElementsAre(7, 8));
}

TEST_F(ModelFile, ALabelFileHasAHeaderIfItsLengthSaysSo) {
  for (const char* text : {"cat\ndog\ncat\n", "pet\ncat\ndog\ncat\n"}) {
    const io::Table table = io::read_labels(context, write("labels", text), 3);
    EXPECT_THAT(table.label_names, ElementsAre("cat", "dog"));
    EXPECT_THAT(table.labels, ElementsAre(0, 1, 0));
  }
  EXPECT_THAT(error_of([&] { (void)io::read_labels(context, write("labels", "1\n2\n3\n4\n"), 3); }),
              HasSubstr("3 rows"));
}

TEST_F(ModelFile, BothFormatsGiveBackEveryBit) {
  const Labeled data = boxes(40, 4, 3, 1, 0.7);
  for (const Kernel& kernel :
       {Kernel{KernelType::polynomial, 0.3, 2, 0.1}, Kernel{KernelType::rbf}}) {
    const SvmModel model = svm_train(context, {data.rows, data.labels}, {kernel}).model;
    for (const char* name : {"a.model", "a.reckon", "a.model.gz"}) {
      io::write_svm(path(name), model);
      const SvmModel again = io::read_svm(context, path(name)).model;
      EXPECT_EQ(again.kernel, model.kernel);
      EXPECT_EQ(again.biases, model.biases);
      EXPECT_EQ(svm_predict(context, again, data.rows).decisions,
                svm_predict(context, model, data.rows).decisions);
    }
  }
}

TEST_F(ModelFile, ALinearModelNeedNotBalance) {
  const SvmModel model = io::read_svm(context, write("model", tiny_with("-0.5", "0"))).model;
  EXPECT_THAT(svm_predict(context, model, Matrix<double>{{5}}).decisions.cells(), ElementsAre(4));
}

TEST_F(ModelFile, AnyAsciiNameSurvives) {
  const SvmModel model = io::read_svm(context, write("tiny", tiny)).model;
  EXPECT_TRUE(rc::check([&] {
    const io::Schema schema = {
        .columns = 1,
        .column_names = {*rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127))}};
    io::write_svm(path("named"), model, schema);
    RC_ASSERT(io::read_svm(context, path("named")).schema == schema);
  }));
}

TEST_F(ModelFile, Version1StillOpens) {
  const io::SvmFile file = io::read_svm(context, dataset("rings_v1.reckon"));
  EXPECT_THAT(file.schema.label_names, ElementsAre("core", "inner", "outer"));
  const io::Table table = read("y,x\n0,0.1\n2,0\n0,-4\n");
  Samples spare;
  EXPECT_THAT(svm_predict(context, file.model, io::apply_schema(file.schema, table, spare)).labels,
              ElementsAre(0, 1, 2));
}

TEST_F(ModelFile, StandardizingTreatsSparseAndDenseRowsAlike) {
  const io::Schema schema =
      io::make_schema(read("1e9,0,5\n1000000004,2,5\n"), /*standardize=*/true);
  EXPECT_THAT(schema.offsets, ElementsAre(1e9 + 2, 1, 5));
  EXPECT_THAT(schema.scales, ElementsAre(2, 1, 1));
  const io::Table table =
      read("0 1:1e9\n", {.format = io::TableFormat::libsvm, .keep_sparse = true});
  Samples spare;
  EXPECT_THAT(io::apply_schema(schema, table, spare).sparse().values, ElementsAre(-1, -1, -5));
}

TEST_F(ModelFile, FaultsAreNamed) {
  EXPECT_THAT(model_refusal(tiny_with("c_svc", "epsilon_svr")),
              HasSubstr("line 1: only classifiers"));
  EXPECT_THAT(model_refusal(tiny_with("linear", "rbf")), HasSubstr("gamma"));
  EXPECT_THAT(model_refusal(tiny_with("rho 1", "rho nan")), HasSubstr("line 5"));
  EXPECT_THAT(model_refusal(tiny_with("nr_sv 1 1", "nr_sv 1 2")), HasSubstr("adding up to 2"));
  EXPECT_THAT(model_refusal(tiny_with("total_sv 2", "total_sv 2000000000")),
              HasSubstr("ends before"));
  EXPECT_THAT(model_refusal(tiny + "1 1:1\n"), HasSubstr("goes on"));
  EXPECT_THAT(model_refusal("reckon_model 2\n"), HasSubstr("version 2"));
  EXPECT_THAT(model_refusal("reckon_model 1\nmethod lda\n"), HasSubstr("'lda'"));
}

TEST_F(ModelFile, AFileThatIsCutShortIsRefused) {
  for (const std::string& whole : {tiny, "reckon_model 1\nmethod svm\nmodel\n" + tiny + "end"}) {
    EXPECT_EQ(model_refusal(whole), "nothing was thrown");
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_NE(model_refusal(whole.substr(0, size)), "nothing was thrown") << size;
    }
  }
}

}  // namespace
}  // namespace reckon::test
