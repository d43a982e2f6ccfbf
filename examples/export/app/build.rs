//! Exports the schema to `OUT_DIR`, and fails the build if it differs from `schemas.lock`.

use structured_core::{Error, Export};
use ticket_types::SupportTicket;

fn main() -> Result<(), Error> {
    Export::new().add::<SupportTicket>().lock("schemas.lock").run()
}
