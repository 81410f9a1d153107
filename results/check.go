package results

// Checked is what locktrial check found on each host. The run's probes have the first failure of each kind.
type Checked struct {
	// Hosts is in the order of the run's.
	Hosts []HostCheck `json:"hosts"`
}

// HostCheck says whether one host shares the locks and the data of the others.
type HostCheck struct {
	Host string `json:"host"`
	// Partner is the host against which it was tested, in both directions.
	Partner string `json:"partner,omitempty"`
	Status  Status `json:"status"`
	// Failed lists the probes that it failed. Without any, Reason says why it did not pass.
	Failed []string `json:"failed,omitempty"`
	Reason string   `json:"reason,omitempty"`
}
