use std::fs;
use std::io::Write;

use png::{BitDepth, ColorType};

use super::*;
use crate::config::read_data;
use crate::model::{Model, Values};

const CLEAN: [f64; 6] = [0.5, -1.25, 3.0, 2.0, 0.125, 4.5];

fn assert_reads(bytes: &[u8], shape: [usize; 2], values: &[f64]) {
    let shown = String::from_utf8_lossy(bytes);
    let matrix = read_data(bytes).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
    assert_eq!(([matrix.rows, matrix.columns], &matrix.values[..]), (shape, values), "{shown:?}");
}

#[test]
fn tables_are_read_as_programs_save_them() {
    for text in [
        "0.5,-1.25,3\n2,0.125,4.5",
        "\u{feff}a,b,c\r\n0.5,-1.25,3\r\n,,\r\n2,0.125,4.5\r\n\r\n",
        "0.5,-1.25,3\r2,0.125,4.5\r",
        "sep=;\nRun 3;;\n0,5;-1,25;3\n2;0,125;4,5\n",
        "Exported,2024\n\na,b,c\n0.5, −1.25, 3,\n2, .125, +4.5,\n",
        "0,5\t-1,25\t3\n2\t0,125\t4,5\n",
        "\"0,5\",\"-1,25\",3\n2,\"0,125\",\"4,5\"\n",
        ",,,\n,a,b,c\n,0.5,-1.25,3\n,2,0.125,4.5\n",
        "# one, \"a\" row\n5e-1 -1.25e0 3.0 # first\n2.0 1.25E-1 4.5\n# end\n",
        "% MATLAB\n   5.0000000e-01  -1.2500000e+00   3.0000000e+00\n   2.0000000e+00   1.2500000e-01   4.5000000e+00\n",
        "a,b,c,note\n0.5,-1.25,3,\n2,0.125,4.5,checked\n",
        "a,kind,b,c\n0.5,fig,-1.25,3\n2,pear,0.125,4.5\n",
        "a,b,c\n0.5,-1.25,3\na,b,c\n2,0.125,4.5\n",
        // pandas: as it comes, with a shuffled index, with a named one, and without.
        ",0,1,2\n0,0.5,-1.25,3.0\n1,2.0,0.125,4.5\n",
        ",a,b,c\n7,0.5,-1.25,3.0\n3,2.0,0.125,4.5\n",
        "index,a,b,c\n0,0.5,-1.25,3.0\n1,2.0,0.125,4.5\n",
        ",Unnamed: 0,a,b,c\n0,7,0.5,-1.25,3.0\n1,3,2.0,0.125,4.5\n",
        ",,a,b,c\n0,0,0.5,-1.25,3.0\n0,1,2.0,0.125,4.5\n",
        "0,1,2\n0.5,-1.25,3.0\n2.0,0.125,4.5\n",
        // R: write.csv, write.csv2 and write.table.
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0.5,-1.25,3\n\"2\",2,0.125,4.5\n",
        "\"\";\"V1\";\"V2\";\"V3\"\n\"1\";0,5;-1,25;3\n\"2\";2;0,125;4,5\n",
        "\"V1\" \"V2\" \"V3\"\n\"1\" 0.5 -1.25 3\n\"2\" 2 0.125 4.5\n",
        "fruit,a,b,c\n\"pear, ripe\",0.5,-1.25,3\nfig,2,0.125,4.5\n",
    ] {
        assert_reads(text.as_bytes(), [2, 3], &CLEAN);
        let wide: Vec<u8> = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_reads(&wide, [2, 3], &CLEAN);
    }
    assert_reads(b"# seed 42\n7 0.5\n3 1.5\n", [2, 2], &[7.0, 0.5, 3.0, 1.5]);
    assert_reads(b"Run 3, day 2, left eye\n0.5\n1.5\n", [2, 1], &[0.5, 1.5]);
    assert_reads(b"TRUE,false\n0,1\n", [2, 2], &[1.0, 0.0, 0.0, 1.0]);
    assert_reads(b"0,1\n1,0\n", [2, 2], &[0.0, 1.0, 1.0, 0.0]);
    assert_reads(b"weight\n0,05\n1\n-2,5\n", [3, 1], &[0.05, 1.0, -2.5]);
}

#[test]
fn doubtful_tables_are_refused_with_the_cause() {
    for (text, words) in [
        ("1.5,2\n\n3\n4,5\n", "line 3: this row has 1 values"),
        ("n/a,2\n3,4\n", "line 1: column 1 holds `n/a`"),
        ("1,2\r\n#DIV/0!,4\r\n5,6\r\n", "line 2: column 1 holds `#DIV/0!`"),
        ("1,2,3\n4,,6\n", "line 2: column 2 is empty"),
        ("1.5,2\n,4\n", "line 2: column 1 is empty"),
        ("NaN,NaN\n1,2\n", "line 1"),
        ("0.5x\n1\n", "line 1"),
        ("1,2\n3,4\nTotal,6\n", "line 3: column 1 holds `Total`"),
        ("0,1,2\n3,4,5\n", "header = true"),
        ("0,1\n0.5,0.25\n", "header = true"),
        ("0\n0.5\n0.25\n", "header = true"),
        ("1,2,3,4,5\n1,-1,1,1,-1\n", "header = true"),
        ("0,0.5,2\n1,0.5,3\n2,1.5,4\n", "index = true"),
        ("trial,a\n1,0.5\n2,0.25\n", "index = true"),
        ("1;2\n#WERT!;4\n5;6\n", "line 2: column 1 holds `#WERT!`"),
        ("a\n0.5\n\"\"\n2.5\n", "line 3: its value is missing"),
        ("0,5\n1,25\n", "decimal marks in one column"),
        ("1,234\t2\n", "separate thousands"),
        ("1,5;2.5\n", "a point and some a comma"),
        ("1,2,3\n4,5,six\n", "line 2: column 3 holds `six`"),
        ("1,two", "`two`"),
        ("a,b,c\n1.5,2,\n3,4,\n", "line 2: column `c` is empty"),
        ("about 0.5\n1\n", "line 2: this row has 1 values"),
        ("#DIV/0!,0.5\n1.5,2\n", "line 1: column 1 holds `#DIV/0!`"),
        (",a,b\n0,0.5,2\n1,1.5,3\nTotal,2,5\n", "line 4"),
        ("a,b\n", "no numbers"),
        ("PK\u{3}\u{4}", "no whole .npz"),
        ("%%MatrixMarket matrix array real general\n2 1\n0.5\n0.25\n", "Matrix Market"),
        ("4\t8.2\t\n1\t9.9\t\n3", "line 3"),
        ("a,b\r\n0.5,1\r\n\r\n2.5,\r\n", "line 4"),
        ("0,5;1,5\n2,5;3,5\n4,5", "line 3"),
        ("0.5 1.5\n2.5 3.5\n4.5 1e-", "line 3"),
        ("0.5,1.5,fig\n2.5,3.5,pear\n4.5,1", "line 3: this row is cut off"),
    ] {
        let error = read_data(text.as_bytes()).err().unwrap_or_else(|| panic!("{text:?} was read"));
        assert!(error.to_string().contains(words), "{text:?}: {error}");
    }
}

pub fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn npy_files_of_each_type_and_order_are_read() {
    let minus_three = [0, 0, 0, 0, 0, 0, 0, 0xc0, 0, 0xc0, 9, 9, 9, 9, 9, 9];
    for (descr, data, value) in [
        ("|b1", &[1][..], 1.0),
        ("|u1", &[253], 253.0),
        ("|i1", &[253], -3.0),
        (">i4", &(-3i32).to_be_bytes(), -3.0),
        ("<i8", &(-3i64).to_le_bytes(), -3.0),
        ("<f2", &[0, 0xc2], -3.0),
        ("<f4", &(-3f32).to_le_bytes(), -3.0),
        (">f8", &(-3f64).to_be_bytes(), -3.0),
        ("<f16", &minus_three, -3.0),
    ] {
        assert_reads(&npy(descr, "False", "(1,)", data), [1, 1], &[value]);
    }
    assert_reads(&npy("|u1", "True", "(2, 3)", &[1, 4, 2, 5, 3, 6]), [2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    for (file, words) in [
        (npy("<c16", "False", "(1,)", &[0; 16]), "real numbers"),
        (npy("<f8", "False", "(2,)", &[0; 8]), "ends before"),
        (npy("<f4", "False", "(1,)", &f32::NAN.to_le_bytes()), "finite"),
        (npy("<f8", "False", "(99999999999, 99999999999)", &[]), "limit"),
    ] {
        assert!(read_data(&file).unwrap_err().message().contains(words), "{words}");
    }
}

#[test]
fn a_longdouble_that_may_be_arms_is_refused() {
    let file = |numbers: &[u128]| {
        let data: Vec<u8> = numbers.iter().flat_map(|bits| bits.to_le_bytes()).collect();
        npy("<f16", "False", &format!("({},)", numbers.len()), &data)
    };
    // IEEE 754's binary128 for 1, -0.5 and 1/3, and PowerPC's pair of doubles for 1.
    let (one, minus_half, third) = (0x3fff << 112, 0xbffe << 112, 0x3ffd_5555_5555_5555_5555_5555_5555_5555);
    for numbers in [&[one, minus_half][..], &[0, one], &[third], &[1f64.to_bits().into()]] {
        assert!(read_data(&file(numbers)).unwrap_err().message().contains("longdouble"), "{numbers:x?}");
    }
    assert_reads(&file(&[0, 0x3fff_8000_0000_0000_0000]), [1, 2], &[0.0, 1.0]);
    assert_reads(&file(&[0, 0]), [1, 2], &[0.0, 0.0]);
}

#[test]
fn other_kinds_and_encodings_are_refused_by_name() {
    let hdf5 = b"\x89HDF\r\n\x1a\n\0\0";
    for (bytes, words) in [
        (&hdf5[..], "HDF5"),
        (&[&[b'#'; 1024][..], hdf5].concat(), "HDF5"),
        (b"\xef\xbb\xbf%%matrixmarket matrix coordinate real general\n2 2 1\n1 2 0.5\n", "Matrix Market"),
        (b"# sizes\r\nGr\xf6\xdfe,b\r\n0.5,1\r\n", "line 2 is not valid UTF-8"),
        (b"\x01\xff\0\0", "neither text"),
    ] {
        assert!(read_data(bytes).unwrap_err().message().contains(words), "{words}");
    }
    let experiment = tempfile::NamedTempFile::new().unwrap();
    fs::write(&experiment, b"steps = 1\ntitle = '5 \xb5s'\n").unwrap();
    let error = crate::config::store::read_text(experiment.path()).unwrap_err();
    assert!(error.message().contains("line 2 is not valid UTF-8"), "{error}");
}

fn picture(width: u32, height: u32, color: ColorType, depth: BitDepth, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == ColorType::Indexed {
        encoder.set_palette(&[255, 255, 255, 0, 0, 0][..]);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    bytes
}

#[test]
fn each_kind_of_png_gives_the_same_brightness() {
    for (color, depth, data) in [
        (ColorType::Grayscale, BitDepth::One, &[0b0100_0000][..]),
        (ColorType::Grayscale, BitDepth::Sixteen, &[0, 0, 255, 255]),
        (ColorType::Indexed, BitDepth::Four, &[0x10]),
        (ColorType::GrayscaleAlpha, BitDepth::Eight, &[0, 255, 0, 0]),
        (ColorType::Rgb, BitDepth::Eight, &[0, 0, 0, 255, 255, 255]),
        (ColorType::Rgba, BitDepth::Eight, &[0, 0, 0, 255, 9, 9, 9, 0]),
    ] {
        assert_reads(&picture(2, 1, color, depth, data), [1, 2], &[0.0, 1.0]);
    }
}

fn circuit_with(files: &[(&str, &[u8])], text: &str, set: &str) -> Circuit {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let document = open_in(folder.path(), text, &[set]).unwrap_or_else(|error| panic!("{error}"));
    network_of(&document.variants()[0].experiment.subject).circuit().clone()
}

#[test]
fn mnist_loads_packed_with_its_labels_and_shape() {
    let mut images = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    images.write_all(&[0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 2, 9, 9, 0, 255, 51, 0]).unwrap();
    let files =
        [("images.gz", &images.finish().unwrap()[..]), ("labels", &[0, 0, 8, 1, 0, 0, 0, 3, 1, 7, 2])];
    let set = "populations.x={ model = 'patterns', data = { file = 'images.gz', rows = [1, 3] }, labels = { file = 'labels', rows = [1, 3] } }";
    let input = circuit_with(&files, RATES, set).populations.remove(0);
    let Model::Patterns(patterns) = input.model else { panic!("{input:?}") };
    assert_eq!((input.shape, &patterns.data.values[..]), (Some([1, 2]), &[0.0, 1.0, 0.2, 0.0][..]));
    assert_eq!(patterns.labels.unwrap()[..], [1, 0]);
}

#[test]
fn patches_are_pieces_of_the_picture() {
    let ramp =
        picture(4, 3, ColorType::Grayscale, BitDepth::Eight, &std::array::from_fn::<u8, 12, _>(|k| k as u8));
    let set = "populations.x={ model = 'patterns', scale = 255, data.patches = { file = '.', shape = [2, 2], count = 99 } }";
    let Model::Patterns(patches) = circuit_with(&[("a.png", &ramp)], RATES, set).populations.remove(0).model
    else {
        panic!()
    };
    let levels: Vec<u8> = patches.data.values.iter().map(|value| value.round() as u8).collect();
    assert!(levels.chunks(4).all(|patch| patch == [0, 1, 4, 5].map(|offset| patch[0] + offset)));
    let corners: std::collections::BTreeSet<u8> = levels.into_iter().step_by(4).collect();
    assert_eq!(corners, [0, 1, 2, 4, 5, 6].into());
}

#[test]
fn what_the_experiment_expects_settles_doubts() {
    let read = |bytes: &[u8], set| circuit_with(&[("a.csv", bytes)], RATES, set);
    let value = |bytes| read(bytes, "populations.x.value.file=a.csv").populations.remove(0).model;
    assert_eq!(value(b"0,5\n1\n2,5\n"), Model::Constant(Values::List([0.5, 1.0, 2.5].into())));
    assert_eq!(value(b"0\n0.5\n1.0\n2.5\n"), value(b"0.5,1,2.5"));
    let headed = read(b"5,6,7\n0.5,1,2.5\n", "populations.x.value={ file = 'a.csv', header = true }");
    assert_eq!(headed.populations[0].model, value(b"0.5,1,2.5"));
    assert_eq!(value(b"0,0.5\n1,1.0\n2,2.5\n"), value(b"0.5,1,2.5"));
    for (bytes, size, expected) in [
        (&b"0,7,8\n1,5,6\n2,3,4\n"[..], 2, &[7.0, 8.0, 5.0, 6.0, 3.0, 4.0][..]),
        (b"1,7\n2,5\n3,4\n", 2, &[1.0, 7.0, 2.0, 5.0, 3.0, 4.0]),
        (b"1,5\n2,5\n", 1, &[1.5, 2.5]),
    ] {
        let set = format!("populations.x={{ model = 'patterns', size = {size}, data.file = 'a.csv' }}");
        let model = circuit_with(&[("a.csv", bytes)], RATES, &set).populations.remove(0).model;
        assert!(
            matches!(&model, Model::Patterns(patterns) if *patterns.data.values == *expected),
            "{model:?}"
        );
    }
}

#[test]
fn the_file_as_run_finds_the_copies_of_its_data() {
    let [home, out] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    fs::create_dir(home.path().join("more")).unwrap();
    fs::write(home.path().join("a.csv"), "1,2,3").unwrap();
    fs::write(home.path().join("more/a.csv"), "4,5").unwrap();
    let set = ["populations.x.value.file=a.csv", "populations.y.bias.file=more/a.csv"];
    let first = open_in(home.path(), RATES, &set).unwrap();
    let as_run = first.as_run();
    fs::create_dir(out.path().join("inputs")).unwrap();
    for file in &as_run.files {
        fs::copy(&file.source, out.path().join(&file.name)).unwrap();
    }
    let second = open_in(out.path(), &as_run.text, &[]).unwrap();
    assert_eq!(
        (&second.variants()[0].experiment, second.fingerprint()),
        (&first.variants()[0].experiment, first.fingerprint())
    );
    fs::write(home.path().join("a.csv"), "1,2,4").unwrap();
    assert_ne!(open_in(home.path(), RATES, &set).unwrap().fingerprint(), first.fingerprint());
}
