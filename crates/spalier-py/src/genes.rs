//! The gene finder.

use std::path::PathBuf;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use spalier_dna::genes::{Code, Gene, GeneModel};
use spalier_dna::{Annotation, Genome};
use spalier_io::{Input, Output};

use crate::call::{Interruption, detached};
use crate::errors::{from_annotation, from_engine, from_file, wrong_value};

#[pyclass(frozen, name = "GeneModel", module = "spalier._core")]
pub struct PyGeneModel(GeneModel);

#[pymethods]
impl PyGeneModel {
    #[new]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        py.detach(|| GeneModel::from_json(text)).map(Self).map_err(|e| wrong_value(e.to_string()))
    }

    fn to_json(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_json())
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| GeneModel::load(&path)).map(Self).map_err(from_annotation)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(from_file)
    }

    #[getter]
    fn table(&self) -> usize {
        self.0.code().number().into()
    }
}

#[derive(FromPyObject)]
enum Fasta {
    Content(PyBackedBytes),
    File(PathBuf),
}

/// In the order of `spalier.Gene`.
type GeneFields<'a> = (String, &'a str, usize, usize, char, f64, bool, bool, String, String);

#[pyclass(frozen, name = "Annotation", module = "spalier._core")]
pub struct PyAnnotation(Annotation);

#[pymethods]
impl PyAnnotation {
    #[new]
    fn new(
        py: Python<'_>,
        fasta: Fasta,
        table: Option<&Bound<'_, PyAny>>,
        circular: bool,
        model: Option<&PyGeneModel>,
        threads: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let code = table.map(code_of).transpose()?;
        let annotate = || {
            let input = match fasta {
                Fasta::Content(bytes) => Input::from_bytes("genome", bytes),
                Fasta::File(path) => Input::open(&path),
            };
            Annotation::new(Genome::read(input?, circular)?, model.map(|one| one.0.clone()), code)
        };
        let found = detached(py, threads, Some(Interruption::new()), || Ok(annotate()))?;
        found.map_err(from_engine)?.map(Self).map_err(from_annotation)
    }

    fn __len__(&self) -> usize {
        self.0.genes().len()
    }

    fn gene(&self, index: usize) -> PyResult<GeneFields<'_>> {
        let found = self.0.gene(index).ok_or_else(|| PyIndexError::new_err(index))?;
        let Gene { start, end, score, has_start, has_stop, .. } = *found.gene;
        let (id, protein, bases) = (found.id(), found.protein(), found.sequence());
        Ok((
            id,
            found.record,
            start,
            end,
            found.strand(),
            score,
            has_start,
            has_stop,
            protein,
            bases,
        ))
    }

    fn model(&self) -> PyGeneModel {
        PyGeneModel(self.0.model().clone())
    }

    fn genome(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.genome().to_fasta())
    }

    fn write_gff(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        write(py, path, |output| self.0.write_gff(output))
    }

    fn write_proteins(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        write(py, path, |output| self.0.write_proteins(output))
    }

    fn write_nucleotides(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        write(py, path, |output| self.0.write_nucleotides(output))
    }
}

fn code_of(table: &Bound<'_, PyAny>) -> PyResult<Code> {
    let code = table.extract().ok().and_then(Code::from_number);
    code.ok_or_else(|| wrong_value(format!("table must be 11 or 4, not {table:?}")))
}

fn write(
    py: Python<'_>,
    path: PathBuf,
    fill: impl FnOnce(&mut Output) -> spalier_io::Result<()> + Send,
) -> PyResult<()> {
    let whole = || {
        let mut output = Output::create(&path)?;
        fill(&mut output)?;
        output.finish()
    };
    py.detach(whole).map_err(from_file)
}
