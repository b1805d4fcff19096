"""Put glossary terms and dictionary words in the right place, in the right form."""
