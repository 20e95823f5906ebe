use std::fs;
use std::io::Write;

use spalier_io::{Input, Output, Problem, Result, load_model, save_model};

use crate::support::model_of;

fn read_all(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    Input::from_bytes("data", bytes)?.read_more(&mut text, usize::MAX)?;
    Ok(text)
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(text: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_member_is_read_and_every_truncation_is_noticed() {
    let xz = include_bytes!("bases.xz").to_vec();
    for member in [gzip(b"ACGT\n"), bzip2(b"ACGT\n"), xz] {
        assert_eq!(read_all(member.repeat(2)).unwrap(), b"ACGT\nACGT\n");
        for length in 10..member.len() {
            let error = read_all(member[..length].to_vec()).unwrap_err();
            assert!(
                matches!(*error.problem, Problem::Truncated { .. } | Problem::Damaged { .. }),
                "{error}"
            );
        }
    }
}

#[test]
fn an_unfinished_output_leaves_no_trace() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.csv");
    fs::write(&path, "old").unwrap();
    let mut output = Output::create(&path).unwrap();
    output.write(vec![b'x'; 1 << 20]).unwrap();
    drop(output);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn outputs_keep_links_and_have_ordinary_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [plain, new, link] = ["plain", "new", "link"].map(|name| directory.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let write = |path| {
        let mut output = Output::create(path).unwrap();
        output.write("new").unwrap();
        output.finish().unwrap();
    };
    fs::write(&plain, "old").unwrap();
    write(&new);
    assert_eq!(mode(&new), mode(&plain));

    fs::set_permissions(&plain, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&plain, &link).unwrap();
    write(&link);
    assert!(link.is_symlink());
    assert_eq!((mode(&plain), fs::read_to_string(&plain).unwrap()), (0o640, "new".into()));
}

#[test]
fn models_come_back_as_they_were_saved() {
    let directory = tempfile::tempdir().unwrap();
    let model = model_of(&["a", "b", "c"]);
    for (name, first_byte) in [("m.json", b'{'), ("m.TOML", b'f'), ("m", b'{'), ("m.toml.gz", 0x1f)]
    {
        let path = directory.path().join(name);
        save_model(&model, &path).unwrap();
        assert_eq!(fs::read(&path).unwrap()[0], first_byte);
        assert_eq!(load_model(&path).unwrap().to_json().unwrap(), model.to_json().unwrap());
    }
}
