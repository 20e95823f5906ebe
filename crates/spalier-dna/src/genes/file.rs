//! A gene model as JSON: its translation table, and named lists of logarithms.

use serde_json::{Value, json};

use super::chain::Spacing;
use super::score::BodyModel;
use super::starts::{SITE_LIMIT, StartModel};
use super::{Code, GeneError, GeneModel};

const FORMAT: &str = "spalier-genes";
const VERSION: u64 = 1;

impl GeneModel {
    /// The model as text, from which [`GeneModel::from_json`] restores it exactly.
    pub fn to_json(&self) -> String {
        let mut file =
            json!({"format": FORMAT, "version": VERSION, "translation_table": self.code.number()});
        for (name, table, _) in self.clone().tables() {
            file[name] = json!(table);
        }
        format!("{file}\n")
    }

    /// Reads what [`GeneModel::to_json`] wrote.
    ///
    /// # Errors
    /// If the text is not a gene model of this version, or a table is damaged.
    pub fn from_json(text: &str) -> Result<Self, GeneError> {
        let invalid = GeneError::InvalidModel;
        let file: Value = serde_json::from_str(text).map_err(|error| invalid(error.to_string()))?;
        if file["format"] != FORMAT {
            return Err(invalid(format!("\"format\" is not \"{FORMAT}\"")));
        }
        if file["version"] != VERSION {
            return Err(invalid(format!("its version is {}, not {VERSION}", file["version"])));
        }
        let code = Code::ALL.into_iter().find(|code| file["translation_table"] == code.number());
        let code = code.ok_or_else(|| invalid("\"translation_table\" is not 11 or 4".into()))?;
        let mut model = Self {
            code,
            body: BodyModel::blank(),
            starts: StartModel::blank(),
            spacing: Spacing::neutral(),
        };
        for (name, table, limit) in model.tables() {
            let number =
                |value: &Value| value.as_f64().filter(|x| x.abs() <= limit).map(|x| x as f32);
            let numbers = file[name].as_array().and_then(|list| list.iter().map(number).collect());
            let size = table.len();
            *table =
                numbers.filter(|numbers: &Vec<f32>| numbers.len() == size).ok_or_else(|| {
                    invalid(format!(
                        "\"{name}\" is not a list of {size} numbers from -{limit} to {limit}"
                    ))
                })?;
        }
        Ok(model)
    }

    /// Each table with its name, and a bound on its entries that keeps all scores finite.
    fn tables(&mut self) -> [(&'static str, &mut Vec<f32>, f64); 9] {
        [
            ("classes", &mut self.body.classes, 30.0),
            ("lengths", &mut self.body.lengths, 30.0),
            ("codon_pairs", &mut self.body.codons, 1000.0),
            ("start_codons", &mut self.starts.codons, 1000.0),
            ("upstream", &mut self.starts.upstream, 1000.0),
            ("downstream", &mut self.starts.downstream, 1000.0),
            ("binding_site", &mut self.starts.site, SITE_LIMIT),
            ("spacers", &mut self.starts.spacers, 15.0),
            ("spacing", &mut self.spacing.0, 1000.0),
        ]
    }
}
