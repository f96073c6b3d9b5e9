"""The grammars that have names. Their values follow VoiceXML 2.0, appendix P."""
