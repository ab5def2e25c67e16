#include "wire/sha256.h"

#include <openssl/sha.h>

namespace eagerd {

StatusOr<std::string> Sha256(const Tensor& bytes) {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  if (SHA256(static_cast<const unsigned char*>(bytes.data()), bytes.byte_size(),
             reinterpret_cast<unsigned char*>(hash.data())) == nullptr) {
    return Internal("OpenSSL cannot compute SHA-256");
  }
  return hash;
}

}  // namespace eagerd
