//! Which columns of a file become spikes, pairs, patterns and labels.

use std::io::Write;

use rawzip::{CompressionMethod, ZipArchiveWriter};

use super::files::npy;
use super::*;
use crate::model::{Connect, Model, Patterns, Values};

/// The subject of `text`, where the file `a` holds `bytes`.
fn load(bytes: &[u8], text: &str) -> Result<Subject> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), bytes).unwrap();
    Ok(open_in(folder.path(), text, &[])?.variants()[0].experiment.subject.clone())
}

fn input(bytes: &[u8], keys: &str) -> Result<Model> {
    let subject = load(bytes, &format!("dt = '1 ms'\nsteps = 1\npopulations.x = {{ {keys} }}"))?;
    Ok(network_of(&subject).circuit().populations[0].model.clone())
}

/// `(step, neuron)` of each.
fn spikes(bytes: impl AsRef<[u8]>, keys: &str) -> Result<Vec<(u64, u32)>> {
    match input(
        bytes.as_ref(),
        &format!("model = 'spike_times', unit = 'ms', times = {{ file = 'a', {keys} }}"),
    )? {
        Model::SpikeTimes(spikes) => Ok(spikes.to_vec()),
        other => panic!("{other:?}"),
    }
}

fn patterns(bytes: impl AsRef<[u8]>, keys: &str) -> Result<Patterns> {
    match input(bytes.as_ref(), &format!("model = 'patterns', data.file = 'a', {keys}"))? {
        Model::Patterns(patterns) => Ok(patterns),
        other => panic!("{other:?}"),
    }
}

fn synapses(bytes: impl AsRef<[u8]>, keys: &str) -> Result<(Connect, Values)> {
    let text = format!(
        "steps = 1\npopulations.x = {{ model = 'constant', size = 3, value = 1 }}\n\
         populations.y = {{ model = 'rate', size = 3 }}\n\
         projections.w = {{ from = 'x', to = 'y', connect.pairs.file = 'a', {keys} }}"
    );
    let projection = network_of(&load(bytes.as_ref(), &text)?).circuit().projections[0].clone();
    Ok((projection.connect, projection.weights))
}

#[track_caller]
fn read<T>(result: Result<T>, file: &str) -> T {
    result.unwrap_or_else(|error| panic!("{file:?}: {error}"))
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.expect_err(words).to_string();
    let said: String =
        error.lines().filter(|line| line.starts_with("error") || line.contains("= help")).collect();
    assert!(said.contains(words), "{words:?} is not in\n{error}");
}

const TRAIN: [(u64, u32); 3] = [(5, 2), (7, 0), (9, 1)];

#[test]
fn spikes_are_read_as_simulators_save_them() {
    for (file, keys) in [
        ("spike_time,neuron_id\n5,2\n7,0\n9,1\n", ""),
        ("# t i\n5.0 2.0\n7.0 0.0\n9.0 1.0\n", ""),
        ("time (ms);channel\n5;2\n7;0\n9;1\n", ""),
        ("time,neuron\nms,-\n5,2\n7,0\n9,1\n", ""),
        ("index,t,i\n0,5,2\n1,7,0\n2,9,1\n", ""),
        ("id,time,amplitude\n0,7,3\n1,9,NaN\n2,5,3\n", ""),
        ("\"V1\" \"V2\"\n\"1\" 3 5\n\"2\" 1 7\n\"3\" 2 9\n", "first_id = 1"),
        (
            "# NEST\nsender\ttime_ms\n10003\t5.0\n# NEST\nsender\ttime_ms\n10001\t7.0\n10002\t9.0\n",
            "first_id = 10001",
        ),
        ("timestamps population node_ids\n5.0 lgn 2\n7.0 lgn 0\n9.0 lgn 1\n", ""),
        ("5.0 lgn 2\n7.0 v1 0\n9.0 lgn 1\n", "columns = [2, 0]"),
        ("lgn 2 5.0\nv1 0 7.0\nlgn 1 9.0\n", "columns = [1, 2]"),
        ("lgn 2 5.0\nv1 0 7.0\nlgn 1 9.0\n", "columns = [0, 1]"),
        ("# variable = spikes\n5.0\t2.0\n7.0\t0.0\n9.0\t1.0\n", "columns = [1, 0]"),
        ("2 0 1\n5 7 9\n", ""),
        ("0,1,2\n7.0,9.0,5.0\n", ""),
    ] {
        assert_eq!(read(spikes(file, keys), file), TRAIN, "{file}");
    }
    assert_eq!(spikes("2 4\n1 3\n", "").unwrap(), [(3, 1), (4, 2)]);
    assert_eq!(spikes("2 4\n1.1 3.1\n", "").unwrap(), [(1, 2), (3, 4)]);
    assert_eq!(spikes("0,1\n2,5\n", "").unwrap(), [(1, 0), (5, 2)]);
}

#[test]
fn doubtful_spikes_are_refused_with_the_key() {
    for (file, keys, words) in [
        ("12.5 0\n48.1 0\n7.3 1\n", "", "columns = [1, 0]"),
        ("# variable = spikes\n# dt = 1.0\n12.0 0.0\n7.0 1.0\n", "", "columns = [1, 0]"),
        ("1 5\n3 7\n", "first_id = 2", "first_id"),
        ("neuron,time_s\n1,0.5\n", "", "unit = \"s\""),
        ("sender time_step time_offset\n3 77 0.0\n", "", "`time_step` and `time_offset`"),
        ("timestamps population node_ids\n5.0 lgn 2\n7.0 v1 0\n", "", "more than one `population`"),
        ("time_ms,sender\n5 ms,2\n7 ms,0\n", "", "line 2: column `time_ms` holds `5 ms`"),
        ("a,b,c\n1,5,3\n2,7,3\n", "", "says `neuron`"),
        ("t,5,7,9\ni,2,0,1\n", "", "`columns`"),
        ("lgn 2 5 1\nv1 0 7 1\n", "columns = [1, 2]", "index = false"),
    ] {
        assert_says(spikes(file, keys), words);
    }
}

#[test]
fn only_a_column_of_weights_gives_weights() {
    let pairs = Connect::Pairs([(2, 1), (1, 0)].into());
    for (file, keys) in [
        ("2,1,0.5\n1,0,0.25\n", ""),
        ("Var1,Var2,Var3\n3,2,0.5\n2,1,0.25\n", "connect.pairs.first_id = 1"),
        ("# my saved synapses\n3 10002 0.5\n2 10001 0.25\n", "connect.pairs.first_id = [1, 10001]"),
        ("delay,weight,post,pre\n1.5,0.5,1,2\n,0.25,0,1\n", ""),
        ("# columns = ['i', 'j', 'delay', 'weight']\n2.0\t1.0\t1.5\t0.5\n1.0\t0.0\t1.5\t0.25\n", ""),
        (",source,target,target_thread,synapse_model,weight\n0,2,1,0,stdp,0.5\n1,1,0,0,stdp,0.25\n", ""),
        ("pre,post,count\n2,1,0.5\n1,0,0.25\n", "connect.pairs.columns = ['pre', 'post', 'count']"),
    ] {
        assert_eq!(
            read(synapses(file, keys), file),
            (pairs.clone(), Values::List([0.5, 0.25].into())),
            "{file}"
        );
    }
    for header in ["post,pre", "# post,pre", "neuron_post,neuron_pre", "b,source"] {
        assert_eq!(read(synapses(format!("{header}\n1,2\n0,1\n"), "weights = 1"), header).0, pairs);
    }
    for header in ["pre,post,delay", "i,j,distance", "# source target delay_ms"] {
        let file = format!("{header}\n2,1,1.5\n1,0,2.5\n");
        assert_says(synapses(&file, ""), "needs `weights`");
        assert_eq!(read(synapses(&file, "weights = 1"), &file), (pairs.clone(), Values::Same(1.0)));
    }
    assert_says(synapses("j,i,w\n2,1,0.5\n", ""), "Brian2");
}

#[test]
fn identifiers_times_and_labels_are_no_inputs() {
    let (inputs, by_number) = ([0.5, 2.0, 0.25, 4.0, 1.5, 3.0], "labels = { file = './a', columns = [0] }");
    for title in ["Id", "ImageId", "sample_id", "time", "Time (s)", "t", "label", "class"] {
        let file = format!("{title},a,b\n7,0.5,2\n3,0.25,4\n7,1.5,3\n");
        assert_eq!(*read(patterns(&file, ""), &file).data.values, inputs, "{title}");
        assert_eq!(read(patterns(&file, "data.index = false"), &file).data.columns, 3);
    }
    for title in ["t1", "time_spent", "acid", "class_a"] {
        assert_eq!(read(patterns(format!("{title},a\n7,0.5\n3,0.25\n"), ""), title).data.columns, 2);
    }
    for (file, keys) in [
        ("7,0.5,2\n3,0.25,4\n7,1.5,3\n", by_number),
        ("a,digit,b\n0.5,7,2\n0.25,3,4\n1.5,7,3\n", "labels = { file = 'a', columns = ['digit'] }"),
        ("label,1x1,1x2\n7,0.5,2\n3,0.25,4\n7,1.5,3\n", "labels.file = 'a'"),
        ("0,1,label\n0.5,2,7\n0.25,4,3\n1.5,3,7\n", "labels.file = 'a'"),
        (
            "Id,a,b,kind\n1,0.5,2,pear\n2,0.25,4,fig\n3,1.5,3,pear\n",
            "labels = { file = 'a', columns = ['kind'] }",
        ),
        ("T,0.5,2\nA,0.25,4\nT,1.5,3\n", "labels = { file = 'a', columns = [0], index = false }"),
    ] {
        let found = read(patterns(file, keys), file);
        assert_eq!((&*found.data.values, &*found.labels.unwrap()), (&inputs[..], &[1, 0, 1][..]), "{file}");
    }
    assert_says(patterns("a,class\n0.5,fig\n1.5,\n2.5,fig\n", "labels.file = 'a'"), "line 3");
    assert_eq!(*patterns("id,target\n7,0.5\n3,1.5\n", "").unwrap().data.values, [0.5, 1.5]);
}

#[test]
fn a_first_row_that_pandas_could_have_written_needs_a_word() {
    for file in ["0,1\n1,0\n1,1\n", "0,1\n3,5\n2,7\n", "0\n1\n1\n", "0\t1\n0.5\t1\n2\t1\n"] {
        assert_says(patterns(file, ""), "`header = true`");
        assert_eq!(read(patterns(file, "data.header = true"), file).data.rows, 2);
    }
    assert_eq!(patterns("0,1\n1,0\n1,1\n", "data.header = false").unwrap().data.rows, 3);
    let memory = "[memory]\nrule = 'pseudoinverse'\npatterns = [[1, 0], [0, 1]]\ntargets.file = 'a'";
    assert_says(load(b"0\n0\n1\n", memory), "`header = true`");
    let Subject::Memory(memory) = read(load(b"0\n1\n", memory), "targets") else { panic!() };
    assert_eq!(*memory.targets.unwrap().data.unwrap().values, [0.0, 1.0]);
}

#[test]
fn results_open_with_files_that_a_new_run_would_refuse() {
    let text = "steps = 1\npopulations.x = { model = 'patterns', data.file = 'a' }\n\
                populations.y = { model = 'rate', size = 2 }\n\
                projections.w = { from = 'x', to = 'y', connect.pairs.file = 'b' }";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), "0,1\n1,0\n").unwrap();
    std::fs::write(folder.path().join("b"), b"j,i,St\xe4rke\n0,1,0.5\n").unwrap();
    let document = Document::from_results(text, &folder.path().join("test.toml"), &Overrides::default());
    let network = network_of(&read(document, text).variants()[0].experiment.subject);
    let (input, projection) = (&network.circuit().populations[0].model, &network.circuit().projections[0]);
    assert!(matches!(input, Model::Patterns(patterns) if *patterns.data.values == [0.0, 1.0, 1.0, 0.0]));
    assert_eq!(projection.connect, Connect::Pairs([(0, 1)].into()));
    assert_eq!(projection.weights, Values::List([0.5].into()));
}

/// Of arrays of bytes, each with its name and shape.
fn npz(method: CompressionMethod, arrays: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = ZipArchiveWriter::new(&mut bytes);
    for (name, shape, data) in arrays {
        let name = format!("{name}.npy");
        let (mut entry, config) = archive.new_file(name.as_str()).compression_method(method).start().unwrap();
        let packer: Box<dyn Write> = match method {
            CompressionMethod::STORE => Box::new(&mut entry),
            _ => Box::new(flate2::write::DeflateEncoder::new(&mut entry, Default::default())),
        };
        let mut writer = config.wrap(packer);
        writer.write_all(&npy("|u1", "False", shape, data)).unwrap();
        let descriptor = writer.finish().unwrap().1;
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

#[test]
fn an_archive_gives_one_array_or_its_flat_ones_as_columns() {
    for method in [CompressionMethod::STORE, CompressionMethod::DEFLATE] {
        let (neurons, times) = (&[2, 0, 1][..], &[5, 7, 9][..]);
        for (arrays, keys) in [
            (&[("t", "(3,)", times), ("N", "()", &[3]), ("i", "(3,)", neurons)][..], ""),
            (&[("arr_0", "(3,)", neurons), ("arr_1", "(3,)", times)], ""),
            (&[("b", "(3,)", times), ("a", "(3,)", neurons), ("c", "(1,)", &[1])], "columns = ['a', 'b']"),
            (&[("it", "(2, 3)", &[2, 0, 1, 5, 7, 9])], ""),
        ] {
            assert_eq!(read(spikes(npz(method, arrays), keys), arrays[0].0), TRAIN);
        }
        assert_says(
            spikes(npz(method, &[("i", "(3,)", neurons), ("t", "(2,)", &[5, 7])]), ""),
            "`t` has the size",
        );

        let digits = npz(method, &[("x", "(2, 1, 2)", &[1, 2, 3, 4]), ("y", "(2,)", &[7, 3])]);
        let found =
            read(patterns(&digits, "data.array = 'x', labels = { file = 'a', array = 'y' }"), "digits");
        assert_eq!((&*found.data.values, &*found.labels.unwrap()), (&[1.0, 2.0, 3.0, 4.0][..], &[1, 0][..]));
        assert_says(patterns(&digits, ""), "it has x, y");
        assert_says(patterns(&digits, "data.array = 'z'"), "no array `z`");
        let sparse = ["row", "col", "format", "shape", "data"].map(|name| (name, "(1,)", &[1][..]));
        assert_says(synapses(npz(method, &sparse), ""), "sparse matrix");
    }
    let mut damaged = npz(CompressionMethod::STORE, &[("x", "(1,)", &[222])]);
    *damaged.iter_mut().find(|byte| **byte == 222).unwrap() = 1;
    assert_says(patterns(damaged, ""), "checksum");
}
