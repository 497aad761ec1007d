package server

func (s *Server) MetricsAddress() string { return s.metricsAddress }
