//! Every file that the library writes keeps its permissions and links, and must be a regular file.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use structured_core::eval::Recorder;
use structured_core::testing::{Reply, Script};
use structured_core::{Error, ErrorKind, Export};

use crate::eval::{build_cases, build_evaluation, build_mock_client};
use crate::support::assert_contains;

/// The name of the exported schema, which the other writers use too.
const FILE_NAME: &str = "bool_v1.json";

/// Passes a temporary directory to a test that runs in a child process.
const DIRECTORY_VARIABLE: &str = "STRUCTURED_TEST_DIRECTORY";

#[derive(Clone, Copy, Debug)]
enum Writer {
    Store,
    Save,
    Recorder,
    Export,
}

const WRITERS: [Writer; 4] = [Writer::Store, Writer::Save, Writer::Recorder, Writer::Export];

async fn write_file(writer: Writer, directory: &Path) -> Result<(), Error> {
    let path = directory.join(FILE_NAME);
    let evaluation = build_evaluation::<bool>(build_cases(1, &true));
    let client = build_mock_client([Reply::value(&true)]);
    match writer {
        Writer::Store => evaluation.store(path).run(&client).await.map(drop),
        Writer::Save => evaluation.run(&client).await?.save(path),
        Writer::Recorder => Recorder::new(Script::new([]), path).map(drop),
        Writer::Export => Export::new().add::<bool>().out_dir(directory).run(),
    }
}

fn count_entries(directory: &Path) -> usize {
    fs::read_dir(directory).unwrap().count()
}

#[tokio::test]
async fn permissions_are_preserved() {
    for writer in WRITERS {
        for mode in [0o600, 0o640, 0o666] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join(FILE_NAME);
            fs::write(&path, "").unwrap();
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            write_file(writer, directory.path()).await.unwrap();
            let metadata = fs::metadata(&path).unwrap();
            assert_eq!(metadata.permissions().mode() & 0o777, mode, "{writer:?}");
            assert!(metadata.len() > 0 && count_entries(directory.path()) == 1, "{writer:?}");
        }
    }
}

#[tokio::test]
async fn symlinks_are_preserved() {
    for writer in WRITERS {
        for target_exists in [true, false] {
            let directory = tempfile::tempdir().unwrap();
            let link = directory.path().join(FILE_NAME);
            let target = directory.path().join("target");
            symlink("target", &link).unwrap();
            if target_exists {
                fs::write(&target, "").unwrap();
            }
            write_file(writer, directory.path()).await.unwrap();
            assert!(link.is_symlink() && fs::metadata(target).unwrap().len() > 0, "{writer:?}");
            assert_eq!(count_entries(directory.path()), 2, "{writer:?}");
        }
    }
}

#[tokio::test]
async fn fifo_is_not_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(FILE_NAME);
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    for writer in WRITERS {
        let error = write_file(writer, directory.path()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_contains(error, "not a regular file");
        assert!(fs::metadata(&path).unwrap().file_type().is_fifo(), "{writer:?}");
        assert_eq!(count_entries(directory.path()), 1, "{writer:?}");
    }
}

#[tokio::test]
async fn read_only_file_is_not_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(FILE_NAME);
    fs::write(&path, "").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
    for writer in WRITERS {
        assert_contains(write_file(writer, directory.path()).await.unwrap_err(), "read-only");
        assert!(fs::read(&path).unwrap().is_empty() && count_entries(directory.path()) == 1);
    }
}

#[tokio::test]
async fn temporary_file_of_a_crashed_writer_is_removed() {
    for writer in WRITERS {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join(format!("{FILE_NAME}.structured-tmp")), "prompt").unwrap();
        write_file(writer, directory.path()).await.unwrap();
        assert_eq!(count_entries(directory.path()), 1, "{writer:?}");
    }
}

/// Reruns itself in a child process whose file size limit makes every write fail.
#[tokio::test]
async fn failed_write_leaves_no_file() {
    if let Some(directory) = std::env::var_os(DIRECTORY_VARIABLE) {
        for writer in WRITERS {
            assert_eq!(
                write_file(writer, directory.as_ref()).await.unwrap_err().kind(),
                ErrorKind::Io
            );
        }
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$0" failed_write_leaves_no_file"#])
        .arg(std::env::current_exe().unwrap())
        .env(DIRECTORY_VARIABLE, directory.path())
        .output()
        .unwrap();
    assert_contains(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    assert_eq!(count_entries(directory.path()), 0);
}

/// Reruns itself in a child process, because only an environment variable enables updates.
#[test]
fn concurrent_lock_updates_preserve_entries_and_permissions() {
    if let Some(directory) = std::env::var_os(DIRECTORY_VARIABLE) {
        let directory = Path::new(&directory);
        macro_rules! build_exports {
            ($($type:ty),*) => { [$(Export::new().add::<$type>()),*] };
        }
        std::thread::scope(|scope| {
            for export in
                build_exports!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64, bool, String)
            {
                let export = export.out_dir(directory.join("out")).lock(directory.join("link"));
                scope.spawn(|| export.run().unwrap());
            }
        });
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("schemas.lock");
    fs::write(&path, "").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
    symlink(&path, directory.path().join("link")).unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .arg("concurrent_lock_updates")
        .env(DIRECTORY_VARIABLE, directory.path())
        .env("STRUCTURED_UPDATE", "1")
        .output()
        .unwrap();
    assert_contains(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    assert_eq!(fs::read_to_string(&path).unwrap().matches("_v1]").count(), 12);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(count_entries(directory.path()), 3);
}
