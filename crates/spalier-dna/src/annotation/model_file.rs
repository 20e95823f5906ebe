//! Gene models on disk.

use std::path::Path;

use spalier_io::{Input, Output};

use crate::AnnotationError;
use crate::genes::GeneModel;

impl GeneModel {
    /// Writes the model as JSON, atomically.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: &Path) -> spalier_io::Result<()> {
        let mut output = Output::create(path)?;
        output.write(self.to_json().trim_end())?;
        output.write("\n")?;
        output.finish()
    }

    /// Reads a file that [`GeneModel::save`] wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or is not a gene model.
    pub fn load(path: &Path) -> Result<Self, AnnotationError> {
        let mut input = Input::open(path)?;
        Self::from_json(&input.read_string()?)
            .map_err(|cause| AnnotationError::Model { file: input.name().to_owned(), cause })
    }
}
