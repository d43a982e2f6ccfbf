//! Fuzzes the lockfile parser. An export must not modify the lockfile.
#![no_main]

use std::fs;

use structured_core::Export;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let directory = std::env::temp_dir().join(format!("structured-fuzz-{}", std::process::id()));
    let path = directory.join("schemas.lock");
    fs::create_dir_all(&directory).unwrap();
    fs::write(&path, bytes).unwrap();
    if Export::new().add::<u8>().out_dir(&directory).lock(&path).run().is_ok() {
        assert!(String::from_utf8_lossy(bytes).contains("value: integer, u8"));
    }
    assert_eq!(fs::read(&path).unwrap(), bytes);
});
