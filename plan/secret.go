package plan

import "time"

// SecretEdit says how to change a Secret's data, without holding any of the values that are secret. Every
// value that it copies is read before any is changed.
type SecretEdit struct {
	_ [0]func()

	Copy []SecretCopy `json:"copy,omitempty"`
	// Public has values for anyone to see, such as the certificates of CAs.
	Public map[string]string `json:"-"`
	Remove []string          `json:"remove,omitempty"`
	Issue  *Certificate      `json:"issue,omitempty"`
}

// SecretVersion names a Secret in the target's namespace, as it was observed. If it has changed since, plan again.
type SecretVersion struct {
	_ [0]struct{}

	Name            string `json:"name"`
	ResourceVersion string `json:"resourceVersion"`
}

// SecretCopy copies one value of a Secret, which may be the target, to the key To.
type SecretCopy struct {
	_ [0]struct{}

	From SecretVersion `json:"from"`
	Key  string        `json:"key"`
	To   string        `json:"to"`
	// PrivateKey says that the value is a private key in PEM, and is to be stored as PKCS #8, which all servers read.
	PrivateKey bool `json:"privateKey,omitempty"`
}

// Certificate asks for a new private key and its certificate, both in PEM.
type Certificate struct {
	_ [0]func()

	To         KeyPair   `json:"to"`
	CommonName string    `json:"commonName"`
	DNSNames   []string  `json:"dnsNames,omitempty"`
	NotBefore  time.Time `json:"notBefore"`
	NotAfter   time.Time `json:"notAfter"`
	// Issuer is the Secret with the CA that signs it, under IssuerKeys. Without one, it is a CA itself.
	Issuer     SecretVersion `json:"issuer,omitzero"`
	IssuerKeys KeyPair       `json:"issuerKeys,omitzero"`
}

// KeyPair names the two keys of a Secret that hold a certificate and its private key.
type KeyPair struct {
	_ [0]struct{}

	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}
