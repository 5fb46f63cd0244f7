//! Plain SealPIR in two dimensions, on `fhe`'s stock calls and with the parameters of Microsoft's SealPIR.

use std::sync::Arc;

use anyhow::Context;
use fhe::bfv::{
    BfvParameters, BfvParametersBuilder, Ciphertext, Encoding, EvaluationKey, EvaluationKeyBuilder,
    Plaintext, SecretKey, dot_product_scalar,
};
use fhe_math::rq::{Poly, Representation, traits::TryConvertFrom};
use fhe_traits::{
    DeserializeParametrized, FheDecoder, FheDecrypter, FheEncoder, FheEncrypter, Serialize,
};
use fhe_util::{inverse, transcode_bidirectional, transcode_from_bytes, transcode_to_bytes};

const DEGREE: usize = 4096;
const PLAINTEXT_MODULUS: u64 = 2_056_193;
const PLAINTEXT_BITS: usize = 20;
const PRIME_BITS: [usize; 3] = [36, 36, 37];
/// The plaintext coefficients that one polynomial of an answer is cut into.
const DIGITS: usize = (DEGREE * PRIME_BITS[0]).div_ceil(PLAINTEXT_BITS);

pub(super) struct Baseline {
    parameters: Arc<BfvParameters>,
    secret: SecretKey,
    keys: EvaluationKey,
    columns: Vec<Vec<Plaintext>>,
    rows: usize,
    cell_bytes: usize,
    cells_per_plaintext: usize,
}

impl Baseline {
    pub(super) fn new(data: &[u8], cell_bytes: usize) -> anyhow::Result<Self> {
        let parameters = BfvParametersBuilder::new()
            .set_degree(DEGREE)
            .set_plaintext_modulus(PLAINTEXT_MODULUS)
            .set_moduli_sizes(&PRIME_BITS)
            .build_arc()?;
        let cells_per_plaintext = DEGREE * PLAINTEXT_BITS / 8 / cell_bytes;
        let plaintexts = Vec::from_iter(data.chunks(cells_per_plaintext * cell_bytes));
        let rows = (plaintexts.len() - 1).isqrt() + 1;
        let column = |plaintexts: &[&[u8]]| {
            let bytes = |row: usize| plaintexts.get(row).copied().unwrap_or(&[0]);
            (0..rows)
                .map(|row| {
                    encode(
                        &transcode_from_bytes(bytes(row), PLAINTEXT_BITS),
                        &parameters,
                    )
                })
                .collect()
        };
        let columns: Vec<_> = plaintexts
            .chunks(rows)
            .map(column)
            .collect::<fhe::Result<_>>()?;

        let rng = &mut rand_0_9::rng();
        let secret = SecretKey::random(&parameters, rng);
        let steps = (rows + columns.len()).next_power_of_two().ilog2() as usize;
        let keys = EvaluationKeyBuilder::new_leveled(&secret, 1, 0)?
            .enable_expansion(steps)?
            .build(rng)?;
        Ok(Self {
            // As a server gets them.
            keys: EvaluationKey::from_bytes(&keys.to_bytes(), &parameters)?,
            parameters,
            secret,
            columns,
            rows,
            cell_bytes,
            cells_per_plaintext,
        })
    }

    pub(super) fn query(&self, cell: usize) -> anyhow::Result<Vec<u8>> {
        let (index, mut selectors) = (
            cell / self.cells_per_plaintext,
            vec![0; self.rows + self.columns.len()],
        );
        let one = inverse(
            selectors.len().next_power_of_two() as u64,
            PLAINTEXT_MODULUS,
        );
        for at in [index % self.rows, self.rows + index / self.rows] {
            selectors[at] = one.context("the modulus is even")?;
        }
        let plaintext = encode(&selectors, &self.parameters)?;
        let query: Ciphertext = self.secret.try_encrypt(&plaintext, &mut rand_0_9::rng())?;
        Ok(query.to_bytes())
    }

    pub(super) fn answer(&self, query: &[u8]) -> anyhow::Result<Vec<Vec<u8>>> {
        let query = Ciphertext::from_bytes(query, &self.parameters)?;
        let selectors = self.keys.expands(&query, self.rows + self.columns.len())?;
        let (of_rows, of_columns) = selectors.split_at(self.rows);
        let mut row = Vec::new();
        for column in &self.columns {
            let mut digits = Vec::new();
            for poly in select(of_rows, column.iter())?.iter() {
                let coefficients = poly.coefficients();
                let coefficients = coefficients.as_slice().context("they are not in order")?;
                digits.extend(transcode_bidirectional(
                    coefficients,
                    PRIME_BITS[0],
                    PLAINTEXT_BITS,
                ));
            }
            let parts = digits
                .chunks(DEGREE)
                .map(|part| encode(part, &self.parameters));
            row.push(parts.collect::<fhe::Result<Vec<_>>>()?);
        }
        let part = |at| Ok(select(of_columns, row.iter().map(|parts| &parts[at]))?.to_bytes());
        (0..row[0].len()).map(part).collect()
    }

    pub(super) fn decode(&self, cell: usize, answer: &[Vec<u8>]) -> anyhow::Result<Vec<u8>> {
        let mut digits = Vec::new();
        for part in answer {
            digits.extend(self.decrypt(&Ciphertext::from_bytes(part, &self.parameters)?)?);
        }
        let mut polys = Vec::new();
        for digits in digits.chunks(DIGITS).take(2) {
            let coefficients =
                transcode_bidirectional(digits, PLAINTEXT_BITS, PRIME_BITS[0])[..DEGREE].to_vec();
            let context = self.parameters.context_at_level(2)?;
            polys.push(Poly::try_convert_from(
                coefficients,
                context,
                true,
                Representation::Ntt,
            )?);
        }
        let values = self.decrypt(&Ciphertext::new(polys, &self.parameters)?)?;
        let start = cell % self.cells_per_plaintext * self.cell_bytes;
        Ok(transcode_to_bytes(&values, PLAINTEXT_BITS)[start..][..self.cell_bytes].into())
    }

    fn decrypt(&self, ciphertext: &Ciphertext) -> fhe::Result<Vec<u64>> {
        Vec::try_decode(
            &self.secret.try_decrypt(ciphertext)?,
            Encoding::poly_at_level(2),
        )
    }
}

fn encode(values: &[u64], parameters: &Arc<BfvParameters>) -> fhe::Result<Plaintext> {
    Plaintext::try_encode(values, Encoding::poly_at_level(1), parameters)
}

fn select<'a>(
    selectors: &'a [Ciphertext],
    plaintexts: impl Iterator<Item = &'a Plaintext> + Clone,
) -> fhe::Result<Ciphertext> {
    let mut sum = dot_product_scalar(selectors.iter(), plaintexts)?;
    sum.switch_to_level(sum.max_switchable_level())
        .map(|()| sum)
}
