//! From typed columns to [`Sequences`](spalier::Sequences), for any front end.
//!
//! A front end wraps what it holds in [`Column`]s, lets [`choose_columns`] pick among them, makes a
//! [`Grouping`] from ids or lengths, and calls [`encode`]. Errors name rows, never files or options.
//!
//! ```
//! use spalier_io::columns::{Column, Grouping, Target, encode};
//!
//! let day = Column::text("day", ["Mon", "Tue", "Mon"].map(Some).into_iter().collect());
//! let sky = Column::text("sky", [Some("Sun"), None, Some("Rain")].into_iter().collect());
//! let grouping = Grouping::by_id(&day)?;
//! let encoded = encode(vec![sky], &grouping, Target::Inferred)?;
//! assert_eq!(encoded.symbols, ["Rain", "Sun"]);
//! assert_eq!(grouping.lengths(), [2, 1]);
//! assert_eq!(grouping.row(1), 2);
//! # Ok::<(), spalier_io::columns::DataError>(())
//! ```

mod choose;
mod encode;
mod error;
mod family;
mod grouping;
mod labels;
mod request;
mod symbols;
mod values;
mod weights;

pub(crate) use choose::same_name;
pub use choose::{choose_columns, find_column, find_named_column};
pub use encode::{Encoded, encode};
pub use error::DataError;
pub(crate) use family::is_mostly_numbers;
pub use family::{FamilyName, Target, infer_family};
pub use grouping::Grouping;
pub use labels::{Labels, encode_arc_labels, encode_labels, find_states_left};
pub use request::{Contradiction, ModelRequest};
pub use symbols::{numbers_are_indices, whole_symbols};
pub(crate) use values::parse_number;
pub use values::{Column, Text, Values};
pub use weights::sequence_weights;
