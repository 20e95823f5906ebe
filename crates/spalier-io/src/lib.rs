//! Data and model files for [`spalier`].
//!
//! [`columns`] turns typed columns into sequences and knows nothing of files. The rest reads files
//! into such columns, remembers the line of each row for error messages, and writes results.
//!
//! ```
//! use spalier_io::columns::FamilyName;
//! use spalier_io::{Input, ReadOptions, read_tables};
//!
//! let input = Input::from_bytes("elk.csv", "id;step\nA;0,5\nB;2,25\nA;NA\n");
//! let options = ReadOptions { by: Some("id"), ..ReadOptions::default() };
//! let (dataset, _tables) = read_tables([input], &options)?;
//! assert_eq!(dataset.family, FamilyName::Gaussian);
//! assert_eq!(dataset.grouping.lengths(), [2, 1]);
//! # Ok::<(), spalier_io::Error>(())
//! ```

pub mod columns;
mod dataset;
mod error;
mod format;
mod input;
mod missing;
mod model_file;
mod options;
mod origin;
mod output;
mod pipeline;
mod table;
mod text;

pub use dataset::Dataset;
pub use error::{Error, Place, Problem, Result};
pub use format::Format;
pub use input::{Input, read_bytes};
pub use missing::Missing;
pub use model_file::{load_model, save_model};
pub use options::ReadOptions;
pub use origin::{LineMap, Origin};
pub use output::Output;
pub use pipeline::in_order;
pub use table::{Decimal, Dialect, RowWriter, Table, read_tables, write_rows};
pub use text::{read_text, write_lines};
